// Questions and their answers, the newest first.

import { read } from "./api.js";
import { byId, element, percent, showWarnings, usageText } from "./dom.js";

const NUM_ANSWERS = 3;

export class Questions {
  #viewer;
  #strip;
  #document; // { id, signal }

  constructor(viewer, strip) {
    this.#viewer = viewer;
    this.#strip = strip;
    byId("ask").addEventListener("submit", (event) => {
      event.preventDefault();
      const question = byId("question").value.trim();
      if (question && this.#document) this.#ask(question);
    });
  }

  offer(models) {
    byId("qa-model").replaceChildren(...models.map(({ name }) => new Option(name)));
    byId("asking").hidden = !models.length;
  }

  close() {
    this.#document = undefined;
    byId("ask").inert = true;
    byId("results").replaceChildren();
    this.#strip.pin([]);
  }

  open(id, signal) {
    this.#document = { id, signal };
    byId("ask").inert = false;
    byId("question").focus();
  }

  async #ask(question) {
    const stopping = new AbortController();
    const signal = AbortSignal.any([stopping.signal, this.#document.signal]);
    const [answers, usage] = [element("div", "answers"), element("small", "", "Reading")];
    const [bar, stop] = [element("progress"), element("button", "", "Stop")];
    const running = element("div", "running", bar, stop);
    const card = element("div", "result", element("h3", "", question), answers, running, usage);
    bar.ariaLabel = "Reading";
    card.ariaBusy = true;
    stop.addEventListener("click", () => stopping.abort());
    byId("results").prepend(card);
    byId("question").value = "";

    const request = { model: byId("qa-model").value, questions: [question], top_k: NUM_ANSWERS };
    try {
      for await (const { progress, result, status } of read(this.#document.id, request, signal)) {
        signal.throwIfAborted();
        bar.value = progress;
        if (!result) continue;
        usage.textContent = usageText(result.usage);
        this.#list(answers, result.results[0].answers);
        if (status !== "done") continue;
        showWarnings(result.warnings);
        if (!answers.firstChild) answers.append(element("p", "none", "No answer in this document."));
        else if (card === byId("results").firstChild) answers.firstChild.click();
      }
    } catch (error) {
      if (signal.aborted) usage.textContent = `Stopped: ${usage.textContent.toLowerCase()}`;
      else usage.replaceWith(element("p", "fault", error.message));
    }
    if (running.contains(document.activeElement)) byId("question").focus();
    running.remove();
    card.ariaBusy = false;
  }

  #list(list, answers) {
    const spans = answers.map(({ start, end }) => `${start}-${end}`).join();
    if (list.dataset.spans === spans) return; // or a button would lose the focus at each event
    list.dataset.spans = spans;
    const buttons = answers.map(({ text, score, start, end, page }) => {
      const place = page ? `page ${page}` : `${percent(start / this.#viewer.length)} of the way`;
      const facts = element("small", "", `${place} · score ${score.toFixed(2)}`);
      const button = element("button", "answer", element("span", "", text), facts);
      button.addEventListener("click", () => {
        byId("results").querySelector("[aria-current]")?.removeAttribute("aria-current");
        button.ariaCurrent = true;
        this.#strip.pin(answers.map(({ start }) => start));
        this.#viewer.highlight(start, end);
      });
      return button;
    });
    list.replaceChildren(...buttons);
  }
}
