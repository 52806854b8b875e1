// A collection: its documents, searching and asking across them, and starting a review.

import { addressOf, placeOf } from "./address.js";
import { json, listDocuments, newKey, post, sleep } from "./api.js";
import { attempt, byId, count, element, fill, link, onSubmit, words } from "./dom.js";
import { enter } from "./frame.js";
import { documentRow, nameOf, reviewRow } from "./home.js";
import { headingsOf, noAnswer, verdictOf } from "./questions.js";

const POLL = { busy: 700, idle: 5000 }; // milliseconds
const NUM_ANSWERS = 5;

let shown; // { collection, models }

export async function showCollection({ subject: collection, options, models, signal }) {
  shown = { collection, models };
  for (const id of ["members", "reviews"]) fill(byId(id), [], documentRow);
  byId("query").value = options.get("search") ?? options.get("ask") ?? "";
  byId("hits").replaceChildren();
  const answerer = models.find(({ task }) => task === "qa");
  byId("ask-across").hidden = !answerer;
  offerFields(models, answerer);
  enter("collection", collection);
  byId("query").focus();

  const documents = await list(collection, signal);
  if (options.get("search")) attempt(() => search(collection, options.get("search"), signal));
  else if (options.get("ask")) attempt(() => ask(collection, options.get("ask"), answerer, documents, signal));
  for (let waited = 0; !signal.aborted; waited += POLL.busy) {
    await sleep(POLL.busy);
    const isBusy = !byId("indexing").hidden || byId("uploads").querySelector("progress");
    if (isBusy || waited < POLL.idle || waited % POLL.idle < POLL.busy) await list(collection, signal);
  }
}

async function list(collection, signal) {
  const isSending = byId("uploads").querySelector("progress");
  const documents = await listDocuments({ collection }, signal);
  const { reviews } = await json("v1/reviews", { signal });
  const path = `v1/collections/${encodeURIComponent(collection)}`;
  const none = (error) => (error.status === 404 ? { indexed: 0, failed: 0 } : Promise.reject(error));
  const { indexed, failed, warnings } = await json(path, { signal }).catch(none);
  fill(byId("members"), documents, documentRow);
  fill(byId("reviews"), reviews.filter((each) => each.collection === collection), reviewRow);
  Object.assign(byId("indexing"), { value: indexed, max: documents.length || 1 });
  byId("indexing").hidden = !isSending && indexed + failed >= documents.length;
  const said = `${count(documents.length, "document")}, ${indexed.toLocaleString("en")} ready to search`;
  if (byId("indexed").textContent !== said) byId("indexed").textContent = said;
  const faults = failed ? warnings : [];
  if (byId("index-faults").textContent !== faults.join("")) byId("index-faults").replaceChildren(...notes(faults));
  return documents;
}

const hit = (place, name, ...text) =>
  element("li", "", link(placeOf(place), name, place.page ? `, page ${place.page}` : "", place.section ? `, ${place.section}` : ""), words("p", "", ...text));

const notes = (warnings) => warnings.map((text) => element("p", "warning", text));

async function search(collection, query, signal) {
  byId("hits").replaceChildren(element("progress"));
  const request = post("v1/search", { query, collection }, { signal });
  const { hits, warnings } = await request.finally(() => signal.aborted || byId("hits").replaceChildren());
  const found = element("ol", "hits", ...hits.map((each) => hit(each, nameOf(each), each.text)));
  byId("hits").append(...notes(warnings), hits.length ? found : element("p", "none", "Nothing matches."));
}

async function ask(collection, question, model, documents, signal) {
  byId("hits").replaceChildren(element("progress"));
  const request = { model: model?.name, questions: [question], collection, top_k: NUM_ANSWERS };
  const item = (answer) => {
    const characters = Array.from(answer.context);
    const part = (from, to) => characters.slice(from - answer.context_start, to - answer.context_start).join("");
    const name = nameOf(documents.find(({ id }) => id === answer.document_id) ?? {}) + (answer.status === "found" ? "" : " (unsure)");
    const mark = element("mark", "", answer.text);
    if (answer.table_cell) return hit(answer, name, `${headingsOf(answer.table_cell)}: `, mark);
    return hit(answer, name, part(answer.context_start, answer.start), mark, part(answer.end, Infinity));
  };
  try {
    const reply = await post("v1/qa", { ...request, allow_no_answer: false }, { signal });
    const { answers, guesses } = verdictOf(reply);
    const listed = (some) => element("ol", "hits", ...some.map(item));
    byId("hits").replaceChildren(...notes(reply.warnings), ...(answers.length ? [listed(answers)] : noAnswer(listed(guesses))));
  } catch (error) {
    if (!signal.aborted) byId("hits").replaceChildren();
    throw error;
  }
}

function offerFields(models, answerer) {
  const own = models.filter(({ task }) => task === "tag").map(({ name }) => new Option(`The labels of ${name}`, `model:${name}`));
  const asked = [new Option("The built-in contract fields", "contracts"), new Option("My own questions", "questions")];
  const chosen = byId("fields").value;
  byId("fields").replaceChildren(...(answerer ? asked : []), ...own);
  if ([...byId("fields").options].some(({ value }) => value === chosen)) byId("fields").value = chosen;
  byId("reviewing").hidden = !byId("fields").length;
  showQuestions();
}

const showQuestions = () => (byId("own-questions").hidden = byId("fields").value !== "questions");

const columnOf = (text) => Array.from(text.replaceAll(":", " ")).slice(0, 100).join("").trim();

function chosenFields() {
  const choice = byId("fields").value;
  if (choice === "contracts") return choice;
  if (choice === "questions") {
    const questions = new Set(byId("own-questions").value.split("\n").map((line) => line.trim()));
    return [...questions].filter(Boolean).map((question) => ({ name: columnOf(question), question }));
  }
  const { name: model, head, labels } = shown.models.find(({ name }) => `model:${name}` === choice);
  if (head === "sentences") return labels.map((label) => ({ name: columnOf(label), label, model }));
  const entities = new Set(labels.filter((label) => label !== "O").map((label) => label.replace(/^[BIMELSU][-_]/, "")));
  return [...entities].map((entity) => ({ name: columnOf(entity), entity, model, type: "list" }));
}

byId("fields").addEventListener("change", showQuestions);
onSubmit("search", (submitter) => {
  const [way, query] = [submitter?.value ?? "search", byId("query").value.trim()];
  const address = addressOf("collections", shown.collection, { [way]: query });
  if (location.hash === address) dispatchEvent(new Event("stale"));
  else location.hash = address;
});
onSubmit("start-review", () => {
  const headers = newKey();
  attempt(async () => {
    if (byId("uploads").querySelector("progress")) throw new Error("Some files are still being added.");
    const { id } = await post("v1/reviews", { collection: shown.collection, fields: chosenFields() }, { headers });
    location.hash = addressOf("reviews", id);
  });
});
