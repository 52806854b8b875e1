// Entities and clauses, marked in the text.

import { remember } from "./address.js";
import { read } from "./api.js";
import { attempt, button, byId, colourOf, element, showWarnings } from "./dom.js";

export class Spans {
  #viewer;
  #document; // { id, signal }
  #reading = new AbortController();

  constructor(viewer) {
    this.#viewer = viewer;
    byId("span-model").addEventListener("change", () => attempt(() => this.#start()));
  }

  open({ id, options, models, signal }) {
    const names = models.filter(({ task }) => task === "tag").map(({ name }) => name);
    const choices = names.map((name) => new Option(name, name, false, name === options.get("spans")));
    byId("span-model").replaceChildren(new Option("Choose a model", ""), ...choices);
    byId("tagging").hidden = !names.length;
    this.#document = { id, signal };
    attempt(() => this.#start());
  }

  async #start() {
    this.#reading.abort();
    const model = byId("span-model").value;
    const signal = AbortSignal.any([(this.#reading = new AbortController()).signal, this.#document.signal]);
    remember("spans", model);
    this.#viewer.annotate([]);
    const bar = Object.assign(element("progress"), { ariaLabel: "Reading" });
    byId("span-labels").replaceChildren(model && bar);
    if (!model) return;
    try {
      for await (const { status, progress, result } of read(this.#document.id, { task: "tag", model }, signal)) {
        bar.value = progress;
        if (status === "done") this.#show(result);
      }
    } finally {
      bar.remove();
    }
  }

  #show({ spans, warnings }) {
    const groups = [...Map.groupBy(spans, ({ label }) => label)].sort(([a], [b]) => a.localeCompare(b));
    const colours = new Map(groups.map(([label], index) => [label, colourOf(index)]));
    this.#viewer.annotate(spans.map((span) => ({ ...span, colour: colours.get(span.label) })));
    const buttons = groups.map(([label, own]) => {
      let turn = 0;
      const next = button(`${label} (${own.length})`, () => {
        const { start, end } = own[turn++ % own.length];
        this.#viewer.highlight(start, end);
      });
      next.style.setProperty("--colour", colours.get(label));
      return Object.assign(next, { className: "key", title: "Go to the next one" });
    });
    byId("span-labels").replaceChildren(...(spans.length ? buttons : [element("p", "none", "None found.")]));
    showWarnings(warnings);
  }
}
