// Questions and statements with their results, the newest first. The service keeps them, and the address their order.

import { current, remember } from "./address.js";
import { answersOf, badge, noAnswer } from "./answers.js";
import { post, read, STOP } from "./api.js";
import { button, byId, element, faultOf, fill, onSubmit, percent, showWarnings, words } from "./dom.js";
import { adviceOf, asksYesOrNo, judgeOf } from "./statements.js";
import { headingsOf, plainly, usageText, whereOf } from "./wording.js";

const NUM_ANSWERS = 3;
const VERDICTS = { yes: "Yes", no: "No", not_stated: "Not stated" };
const WAYS = {
  qa: { label: "Question", action: "Ask", placeholder: "What would you like to know?" },
  judge: { label: "Statement", action: "Check", placeholder: "Something that it may say" },
};

const textsOf = (request) => request.questions ?? request.statements ?? [];

export class Questions {
  #viewer;
  #strip;
  #document; // { id, signal }
  #judge;
  #task = "qa";
  #refused; // the last question that asked for yes or no

  constructor(viewer, strip) {
    this.#viewer = viewer;
    this.#strip = strip;
    onSubmit("ask", () => this.#submit(byId("question").value.trim()));
    byId("qa-model").addEventListener("change", ({ target }) => remember("answers", target.value));
    byId("ways").addEventListener("change", ({ target }) => this.#offer(target.value));
  }

  open({ id, options, models, readings, signal }) {
    const names = models.filter(({ task }) => task === "qa").map(({ name }) => name);
    byId("qa-model").replaceChildren(...names.map((name) => new Option(name, name, false, name === options.get("answers"))));
    [this.#document, this.#judge] = [{ id, signal }, judgeOf(models)];
    byId("asking").hidden = !names.length && !this.#judge;
    byId("ways").hidden = !names.length || !this.#judge;
    this.#offer(names.length ? "qa" : "judge");
    byId("results").replaceChildren();
    this.#strip.pin([]);

    const kept = new Map();
    for (const state of readings.filter(({ status }) => status !== "cancelled")) {
      for (const text of textsOf(state.request)) {
        const key = `${state.task} ${text}`;
        if (kept.get(key)?.state.status !== "done") kept.set(key, { task: state.task, text, state });
      }
    }
    for (const text of options.getAll("q")) {
      const key = [`qa ${text}`, `judge ${text}`].find((each) => kept.has(each)) ?? `qa ${text}`;
      const asked = kept.get(key) ?? { task: "qa", text };
      kept.delete(key);
      kept.set(key, { ...asked, isShown: !options.has("at") && !options.has("review") });
    }
    for (const asked of kept.values()) this.#add({ ...asked, isKept: true });
    byId("question").focus({ preventScroll: true });
  }

  #offer(task, advice = "") {
    const { label, action, placeholder } = WAYS[(this.#task = task)];
    Object.assign(byId("question"), { ariaLabel: label, placeholder });
    byId("ask").querySelector("button").textContent = action;
    byId("ways").querySelector(`[value=${task}]`).checked = true;
    byId("qa-model").hidden = task !== "qa" || byId("qa-model").length < 2;
    byId("advice").textContent = advice;
  }

  // A statement may begin as such a question does: "Will Green signs it."
  #submit(text) {
    if (asksYesOrNo(text) && (this.#task === "qa" || text.endsWith("?") || text === this.#refused)) {
      this.#refused = text;
      this.#offer(this.#judge ? "judge" : "qa", adviceOf(this.#judge));
      byId("question").focus();
    } else if (text) {
      this.#offer(this.#task);
      this.#add({ task: this.#task, text, isShown: true });
    }
  }

  #add(asked) {
    const card = Object.assign(element("div", "result"), { asked });
    byId("results").prepend(card);
    this.#fill(card);
  }

  async #fill(card) {
    const [stopping, { id, signal: leaving }, { asked }] = [new AbortController(), this.#document, card];
    const signal = AbortSignal.any([stopping.signal, leaving]);
    const [list, usage] = [element("div", "answers"), element("small", "", "Reading")];
    const bar = Object.assign(element("progress"), { ariaLabel: "Reading" });
    const running = element("div", "running", bar, button("Stop", () => stopping.abort(STOP)));
    card.replaceChildren(words("h3", "", asked.text), list, running, usage);
    card.ariaBusy = true;

    const request = asked.state?.request ?? this.#requestOf(asked);
    const number = textsOf(request).indexOf(asked.text);
    try {
      for await (const { progress, result, status } of asked.state?.status === "done" ? [asked.state] : read(id, request, signal)) {
        if (!asked.isKept) this.#keep(asked);
        bar.value = progress;
        if (!result) continue;
        usage.textContent = usageText(result.usage);
        const own = result.results[number];
        if (status !== "done") {
          this.#list(list, own.status === "found" && own.answers ? answersOf(own) : []);
          continue;
        }
        showWarnings(result.warnings.map(plainly));
        const places = this.#conclude(list, own, { ...request, questions: [asked.text], document_id: id });
        if (card !== byId("results").firstChild || !asked.isShown) continue;
        this.#choose(list.firstChild, places[0], places);
        card.scrollIntoView({ block: "nearest" });
      }
    } catch (error) {
      if (leaving.aborted) return;
      if (signal.aborted) {
        asked.isKept = false;
        this.#remember();
        usage.textContent = `Stopped: ${usage.textContent.toLowerCase()}`;
      } else {
        usage.replaceWith(element("p", "fault", ...faultOf(error, () => this.#fill(card))));
      }
    }
    if (running.contains(document.activeElement)) byId("question").focus();
    running.remove();
    card.ariaBusy = false;
  }

  #requestOf({ task, text }) {
    if (task === "judge") return { task, statements: [text], ...this.#judge };
    return { model: byId("qa-model").value, questions: [text], top_k: NUM_ANSWERS };
  }

  // Shows a final result, and returns its places in the text.
  #conclude(list, result, request) {
    const places = result.evidence ?? answersOf(result);
    this.#list(list, places);
    if (result.verdict) {
      const verdict = element("strong", "", VERDICTS[result.verdict]);
      list.before(element("p", "ruling", verdict, badge(result.status), element("small", "", `score ${result.score.toFixed(2)}`)));
    } else if (!places.length) {
      const guess = async () => (await post("v1/qa", { ...request, allow_no_answer: false })).results[0];
      list.replaceWith(...noAnswer(result.status, guess, (guesses) => this.#list(element("div", "answers"), guesses)));
    }
    return places;
  }

  // The box is emptied only now, once the service has taken what it held.
  #keep(asked) {
    asked.isKept = true;
    if (byId("question").value.trim() === asked.text) byId("question").value = "";
    this.#remember();
  }

  #remember() {
    const kept = [...byId("results").children].map(({ asked }) => asked).filter(({ isKept }) => isKept);
    remember("q", ...[...new Set(kept.map(({ text }) => text))].reverse());
  }

  #list(list, answers) {
    fill(list, answers, (answer) => {
      const node = button(words("span", "", answer.text), () => this.#choose(node, answer, answers));
      if (answer.table_cell) node.append(words("small", "", `In a table: ${headingsOf(answer.table_cell)}`));
      const facts = [whereOf(answer) || `${percent(answer.start / this.#viewer.length)} of the way`];
      if (answer.status) facts.push(`score\u00a0${answer.score.toFixed(2)}`);
      node.append(element("small", "", answer.status && answer.status !== "absent" ? badge(answer.status) : "", ` ${facts.join(" · ")}`));
      return Object.assign(node, { className: "answer" });
    });
    return list;
  }

  // With no answer, this clears the last one's marks.
  #choose(node, answer, answers) {
    byId("results").querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (answer) node.ariaCurrent = true;
    if (current().options.has("at")) remember("at");
    this.#strip.pin(answers.map(({ start }) => start));
    if (answer || byId("cell").hidden) this.#viewer.highlight(answer?.start ?? 0, answer?.end ?? 0);
  }
}
