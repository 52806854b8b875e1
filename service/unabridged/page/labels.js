// The label of the whole document, as it forms.

import { read } from "./api.js";
import { byId, element, percent, showError, showWarnings, usageText } from "./dom.js";

const MAX_ROWS = 6;

export class Labels {
  #strip;
  #models = [];
  #document; // { id, signal }
  #reading = new AbortController();

  constructor(strip) {
    this.#strip = strip;
    byId("label-model").addEventListener("change", () => this.#start());
    byId("candidates").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#start();
    });
  }

  offer(models) {
    this.#models = models.toSorted((a, b) => a.zero_shot - b.zero_shot);
    byId("label-model").replaceChildren(...this.#models.map(({ name }) => new Option(name)));
    byId("labelling").hidden = !models.length;
  }

  open(id, signal) {
    this.#document = { id, signal };
    this.#start();
  }

  async #start() {
    this.#reading.abort();
    const reading = (this.#reading = new AbortController());
    const model = this.#models[byId("label-model").selectedIndex];
    const typed = byId("candidate-labels").value.split(",").map((label) => label.trim());
    const labels = model?.zero_shot ? [...new Set(typed.filter(Boolean))] : (model?.labels ?? []);
    for (const id of ["verdict", "scores", "label-usage"]) byId(id).replaceChildren();
    byId("candidates").hidden = !model?.zero_shot;
    byId("label-bar").hidden = !labels.length;
    this.#strip.reset(labels);
    if (!labels.length) return;

    const request = { model: model.name, window_scores: true, evidence: 0 };
    if (model.zero_shot) request.candidate_labels = labels;
    const signal = AbortSignal.any([reading.signal, this.#document.signal]);
    try {
      for await (const state of read(this.#document.id, request, signal)) {
        signal.throwIfAborted();
        byId("label-bar").value = state.progress;
        if (state.result) this.#show(state.result, state.status === "done");
      }
    } catch (error) {
      if (!signal.aborted) showError(error);
    }
    if (this.#reading === reading) byId("label-bar").hidden = true;
  }

  #show(result, isDone) {
    const { label, labels, value, scores } = result;
    const name = label === null ? value.toPrecision(4) : (labels ?? [label]).join(", ") || "None";
    const note = isDone ? "" : element("small", "", "so far");
    byId("verdict").ariaBusy = !isDone;
    byId("verdict").replaceChildren(element("strong", "", name), note);
    const rows = Object.entries(label === null ? {} : scores).slice(0, MAX_ROWS);
    byId("scores").replaceChildren(...rows.map(([label, score]) => this.#row(label, score)));
    byId("label-usage").textContent = usageText(result.usage);
    showWarnings(isDone ? result.warnings : []);
    this.#strip.add(result.window_scores ?? []);
  }

  #row(label, score) {
    const bar = element("span", "meter");
    bar.style.setProperty("--share", score);
    bar.style.setProperty("--colour", this.#strip.colour(label));
    return element("div", "score", element("span", "", label), bar, element("span", "", percent(score)));
  }
}
