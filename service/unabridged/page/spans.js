// Entities and clauses, marked in the text.

import { remember } from "./address.js";
import { read } from "./api.js";
import { entitiesOf } from "./columns.js";
import { attempt, button, byId, colourOf, element, showWarnings } from "./dom.js";
import { plainly } from "./wording.js";

export class Spans {
  #viewer;
  #models = [];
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
    this.#models = models;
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

  #show({ model, spans, warnings }) {
    const groups = [...Map.groupBy(spans, ({ label }) => label)].sort(([a], [b]) => a.localeCompare(b));
    // By the model's labels, and not by those found, so that a label has one colour in every document.
    const labels = entitiesOf(this.#models.find(({ name }) => name === model));
    const colours = new Map(groups.map(([label]) => [label, colourOf(Math.max(labels.indexOf(label), 0))]));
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
    showWarnings(warnings.map(plainly));
  }
}
