// Searching and asking across a collection's documents.

import { addressOf, placeOf } from "./address.js";
import { answersOf, badge, noAnswer } from "./answers.js";
import { post } from "./api.js";
import { byId, count, element, link, words } from "./dom.js";
import { nameOf } from "./home.js";
import { adviceOf, asksYesOrNo, judgeOf } from "./statements.js";
import { headingsOf, plainly, usageText, whereOf } from "./wording.js";

const NUM_ANSWERS = 5;
const MAX_EACH = 256; // documents that one request can ask in turn

export const notes = (warnings) => warnings.map((text) => element("p", "warning", plainly(text)));

const listed = (items) => element("ol", "hits", ...items);

function hit(place, name, text) {
  const head = element("div", "", link(placeOf(place), name), words("small", "", whereOf(place)));
  if (place.status && place.status !== "absent") head.append(badge(place.status));
  const table = place.table_cell ? words("small", "", `In a table: ${headingsOf(place.table_cell)}`) : "";
  return element("li", "", head, words("p", "", ...text), table);
}

// The spans are in order, and count code points.
function marked(text, spans) {
  const [characters, pieces] = [Array.from(text), []];
  let done = 0;
  for (const [start, end] of spans.filter(([start], n) => !n || start >= spans[n - 1][1])) {
    pieces.push(characters.slice(done, start).join(""), element("mark", "", characters.slice(start, end).join("")));
    done = end;
  }
  return [...pieces, characters.slice(done).join("")];
}

// Where no hit has a word of the query, the service's warnings say so.
async function search(query, { collection, signal }) {
  const { hits, warnings } = await post("v1/search", { query, collection, matches: true }, { signal });
  const found = listed(hits.map((each) => hit(each, nameOf(each), marked(each.text, each.matches ?? []))));
  if (hits.some(({ matches }) => matches)) return [...notes(warnings), found];
  if (hits.length) return [...notes(warnings), element("details", "", element("summary", "", "The nearest passages"), found)];
  return warnings.length ? notes(warnings) : [element("p", "none", "Nothing matches.")];
}

async function ask(question, { collection, models, documents, signal }, isEach = false) {
  if (asksYesOrNo(question)) return notes([adviceOf(judgeOf(models), " in a review with your own columns")]);
  const model = models.find(({ task }) => task === "qa")?.name;
  const request = { model, questions: [question], collection, top_k: NUM_ANSWERS, per_document: isEach };
  const { results: [result], usage, warnings } = await post("v1/qa", request, { signal });
  const names = new Map(documents.map((each) => [each.id, each]));
  const item = (answer) => {
    const span = [answer.start - answer.context_start, answer.end - answer.context_start];
    return hit(answer, nameOf(names.get(answer.document_id) ?? {}), marked(answer.context, [span]));
  };
  const answers = isEach ? result.answers : answersOf(result);
  const account = element("p", "account", usageText(usage) && `${usageText(usage)}. `);
  if (isEach) {
    const silent = documents.filter(({ id }) => !answers.some(({ document_id }) => document_id === id));
    account.append(`${answers.length} of ${count(documents.length, "document")} gave an answer.`);
    const none = silent.map((each) => element("li", "", link(addressOf("documents", each.id), nameOf(each)), element("small", "", "No answer")));
    return [...notes(warnings), account, listed(answers.map(item)), element("ul", "list", ...none)];
  }
  if (documents.length > 1) {
    const each = link(addressOf("collections", collection, { each: question }), "Ask each document");
    account.append("This is the best answer in them, not one for each document. ");
    account.append(documents.length > MAX_EACH ? "A review asks each." : each);
  }
  const guess = async () => (await post("v1/qa", { ...request, allow_no_answer: false }, { signal })).results[0];
  const found = answers.length ? [listed(answers.map(item))] : noAnswer(result.status, guess, (some) => listed(some.map(item)));
  return [...notes(warnings), account, ...found];
}

export const WAYS = { search, ask, each: (question, scope) => ask(question, scope, true) };

// `scope` is { collection, models, documents, signal }.
export async function showHits(way, query, scope) {
  byId("hits").replaceChildren(Object.assign(element("progress"), { ariaLabel: "Reading" }));
  let found = [];
  try {
    found = await WAYS[way](query, scope);
  } finally {
    if (!scope.signal.aborted) byId("hits").replaceChildren(...found);
  }
}
