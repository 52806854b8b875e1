// Questions and their answers, the newest first. The address keeps them, and the service their results.

import { current, remember } from "./address.js";
import { read, STOP } from "./api.js";
import { button, byId, element, faultOf, fill, onSubmit, percent, showWarnings, usageText, words } from "./dom.js";

const NUM_ANSWERS = 3;

const isWorded = ({ text }) => /[\p{L}\p{N}]/u.test(text);

// A request asks for the best guesses in any case, so that the verdict needs no second one.
export function verdictOf({ results: [{ status, answers }] }) {
  const worded = answers.filter(isWorded);
  const own = status === "absent" ? [] : worded.filter((each, n) => !n || each.status === "found");
  return { answers: own, guesses: own.length ? [] : worded };
}

export const headingsOf = ({ row, column, scale }) => [row, column, scale].filter(Boolean).join("; ");

export function noAnswer(guesses) {
  const apart = element("details", "", element("summary", "", "Weak guesses"), guesses);
  return [element("p", "none", "No answer found."), guesses.firstChild ? apart : ""];
}

export class Questions {
  #viewer;
  #strip;
  #document; // { id, signal }

  constructor(viewer, strip) {
    this.#viewer = viewer;
    this.#strip = strip;
    onSubmit("ask", () => byId("question").value.trim() && this.#ask(byId("question").value.trim(), true));
    byId("qa-model").addEventListener("change", ({ target }) => remember("answers", target.value));
  }

  open({ id, options, models, signal }) {
    const names = models.filter(({ task }) => task === "qa").map(({ name }) => name);
    byId("qa-model").replaceChildren(...names.map((name) => new Option(name, name, false, name === options.get("answers"))));
    byId("asking").hidden = !names.length;
    byId("results").replaceChildren();
    this.#strip.pin([]);
    this.#document = { id, signal };
    for (const question of options.getAll("q")) this.#ask(question, false);
    byId("question").focus({ preventScroll: true });
  }

  async #ask(question, isTyped) {
    const [stopping, { id, signal: leaving }] = [new AbortController(), this.#document];
    const signal = AbortSignal.any([stopping.signal, leaving]);
    const [list, usage] = [element("div", "answers"), element("small", "", "Reading")];
    const bar = Object.assign(element("progress"), { ariaLabel: "Reading" });
    const running = element("div", "running", bar, button("Stop", () => stopping.abort(STOP)));
    const card = element("div", "result", words("h3", "", question), list, running, usage);
    card.ariaBusy = true;
    byId("results").prepend(card);

    const request = { model: byId("qa-model").value, questions: [question], top_k: NUM_ANSWERS };
    try {
      for await (const { progress, result, status } of read(id, { ...request, allow_no_answer: false }, signal)) {
        if (!card.question) this.#keep(card, question, isTyped);
        bar.value = progress;
        if (!result) continue;
        usage.textContent = usageText(result.usage);
        this.#list(list, result.results[0].status === "found" || status === "done" ? verdictOf(result).answers : []);
        if (status !== "done") continue;
        showWarnings(result.warnings);
        const { answers, guesses } = verdictOf(result);
        if (!answers.length) list.replaceWith(...noAnswer(this.#list(element("div", "answers"), guesses)));
        if (card !== byId("results").firstChild || (!isTyped && current().options.has("at"))) continue;
        this.#choose(list.firstChild, answers[0], answers);
        card.scrollIntoView({ block: "nearest" });
      }
    } catch (error) {
      if (leaving.aborted) return;
      if (signal.aborted) this.#keep(card, null, false);
      if (signal.aborted) usage.textContent = `Stopped: ${usage.textContent.toLowerCase()}`;
      else usage.replaceWith(element("p", "fault", ...faultOf(error, () => (card.remove(), this.#ask(question, true)))));
    }
    if (running.contains(document.activeElement)) byId("question").focus();
    running.remove();
    card.ariaBusy = false;
  }

  // The box is emptied only now, once the service has taken the question.
  #keep(card, question, isTyped) {
    card.question = question;
    if (isTyped && byId("question").value.trim() === question) byId("question").value = "";
    if (isTyped || !question) remember("q", ...new Set([...byId("results").children].map((x) => x.question).reverse()));
  }

  #list(list, answers) {
    fill(list, answers, (answer) => {
      const place = answer.page ? `page ${answer.page}` : `${percent(answer.start / this.#viewer.length)} of the way`;
      const node = button(words("span", "", answer.text), () => this.#choose(node, answer, answers));
      if (answer.section) node.append(words("small", "", answer.section));
      if (answer.table_cell) node.append(words("small", "", headingsOf(answer.table_cell)));
      node.append(element("small", "", `${answer.status === "found" ? "" : "Unsure · "}${place} · score ${answer.score.toFixed(2)}`));
      return Object.assign(node, { className: "answer" });
    });
    return list;
  }

  // With no answer, this clears the last one's marks.
  #choose(node, answer, answers) {
    byId("results").querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (answer) node.ariaCurrent = true;
    remember("at");
    this.#strip.pin(answers.map(({ start }) => start));
    if (answer || byId("cell").hidden) this.#viewer.highlight(answer?.start ?? 0, answer?.end ?? 0);
  }
}
