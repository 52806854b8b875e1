// The label of the whole document, as it forms.

import { remember } from "./address.js";
import { read, STOP } from "./api.js";
import { byId, element, onSubmit, percent, showError, showWarnings } from "./dom.js";
import { plainly, usageText } from "./wording.js";

const MAX_ROWS = 6;

export class Labels {
  #strip;
  #models = [];
  #document; // { id, signal }
  #reading = new AbortController();

  constructor(strip) {
    this.#strip = strip;
    byId("label-model").addEventListener("change", () => this.#start());
    onSubmit("candidates", () => this.#start());
  }

  open({ id, options, models, signal }) {
    this.#models = models.filter(({ task }) => task === "classify");
    const choices = this.#models.map(({ name }) => new Option(name, name, false, name === options.get("label")));
    byId("label-model").replaceChildren(new Option("Choose a classifier", ""), ...choices);
    byId("candidate-labels").value = options.get("labels") ?? "";
    byId("labelling").hidden = !choices.length;
    this.#document = { id, signal };
    this.#start();
  }

  async #start() {
    this.#reading.abort(STOP);
    const reading = (this.#reading = new AbortController());
    const model = this.#models[byId("label-model").selectedIndex - 1];
    remember("label", model?.name);
    remember("labels", model?.zero_shot && byId("candidate-labels").value);
    const typed = byId("candidate-labels").value.split(",").map((label) => label.trim());
    const labels = model?.zero_shot ? [...new Set(typed.filter(Boolean))] : (model?.labels ?? []);
    for (const id of ["verdict", "scores", "label-usage"]) byId(id).replaceChildren();
    byId("candidates").hidden = !model?.zero_shot;
    byId("label-bar").hidden = !labels.length;
    this.#strip.reset(model?.window ? labels : []);
    if (!labels.length) return;

    const request = { model: model.name, window_scores: model.window > 0, evidence: 0 };
    if (model.zero_shot) request.candidate_labels = labels;
    const signal = AbortSignal.any([reading.signal, this.#document.signal]);
    try {
      for await (const state of read(this.#document.id, request, signal)) {
        byId("label-bar").value = state.progress;
        if (state.result) this.#show(state.result, state.status === "done");
      }
    } catch (error) {
      if (!signal.aborted) showError(error, () => this.#start());
    }
    if (this.#reading === reading) byId("label-bar").hidden = true;
  }

  #show(result, isDone) {
    const { label, labels, value, scores } = result;
    const name = label === null ? value.toPrecision(4) : (labels ?? [label]).join(", ") || "None";
    const note = element("small", "", `by ${result.model}${isDone ? "" : ", so far"}`);
    byId("verdict").ariaBusy = !isDone;
    byId("verdict").replaceChildren(element("strong", "", name), note);
    const rows = Object.entries(label === null ? {} : scores).slice(0, MAX_ROWS);
    byId("scores").replaceChildren(...rows.map(([label, score]) => this.#row(label, score)));
    byId("label-usage").textContent = usageText(result.usage);
    showWarnings(isDone ? result.warnings.map(plainly) : []);
    this.#strip.add(result.window_scores ?? []);
  }

  #row(label, score) {
    const bar = element("span", "meter");
    bar.style.setProperty("--share", score);
    bar.style.setProperty("--colour", this.#strip.colour(label));
    return element("div", "score", element("span", "", label), bar, element("span", "", percent(score)));
  }
}
