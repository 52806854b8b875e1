// Choosing a review's columns, and starting it. What is typed is kept in this tab.

import { addressOf } from "./address.js";
import { newKey, post } from "./api.js";
import { byId, once, onSubmit, refusal } from "./dom.js";
import { adviceOf, asksYesOrNo, judgeOf } from "./statements.js";

const BOXES = ["fields", "own-questions", "own-statements"];

let shown; // { collection, models }

export function offerColumns(collection, models) {
  shown = { collection, models };
  const canAsk = models.some(({ task }) => task === "qa");
  const choices = [
    canAsk && new Option("The built-in contract fields", "contracts"),
    (canAsk || judgeOf(models)) && new Option("My own columns", "questions"),
    ...models.map(({ task, name }) => task === "tag" && new Option(`The labels of ${name}`, `model:${name}`)),
  ];
  byId("fields").replaceChildren(...choices.filter(Boolean));
  const typed = JSON.parse(sessionStorage.getItem(`columns ${collection}`)) ?? [];
  BOXES.forEach((id, n) => (byId(id).value = typed[n] ?? ""));
  if (!byId("fields").value) byId("fields").selectedIndex = 0;
  byId("reviewing").hidden = !byId("fields").length;
  byId("own-questions").parentElement.hidden = !canAsk;
  byId("own-statements").parentElement.hidden = !judgeOf(models);
  byId("own-columns").hidden = byId("fields").value !== "questions";
}

export const entitiesOf = ({ head, labels }) =>
  head === "sentences" ? labels : [...new Set(labels.filter((label) => label !== "O").map((label) => label.replace(/^[BIMELSU][-_]/, "")))];

const columnOf = (text) => Array.from(text.replaceAll(":", " ")).slice(0, 100).join("").trim();

const linesOf = (id) => (byId(id).parentElement.hidden ? [] : [...new Set(byId(id).value.split("\n").map((line) => line.trim()))].filter(Boolean));

function ownFields() {
  const [questions, statements, judge] = [linesOf("own-questions"), linesOf("own-statements"), judgeOf(shown.models)];
  const wrong = [...questions, ...statements.filter((line) => line.endsWith("?"))].find(asksYesOrNo);
  if (wrong) throw refusal(`“${wrong}” ${adviceOf(judge, " under “Your statements”")}`);
  if (!questions.length && !statements.length) throw refusal("Type at least one column first.");
  const answerers = shown.models.filter(({ task }) => task === "qa").map(({ name }) => name);
  const model = answerers.length > 1 && !answerers.includes("qa") ? answerers[0] : undefined;
  return [
    ...questions.map((question) => ({ name: columnOf(question), question, model })),
    ...statements.map((statement) => ({ name: columnOf(statement), statement, ...judge })),
  ];
}

function chosenFields() {
  const choice = byId("fields").value;
  if (choice === "contracts") return choice;
  if (choice === "questions") return ownFields();
  const model = shown.models.find(({ name }) => `model:${name}` === choice);
  const fieldOf = (label) => (model.head === "sentences" ? { label } : { entity: label, type: "list" });
  return entitiesOf(model).map((label) => ({ name: columnOf(label), model: model.name, ...fieldOf(label) }));
}

// However often its button is pressed, until the review's own view has opened.
export function starter(button, requestOf) {
  let last = {}; // a request that failed may have arrived, so it keeps its key
  return once(button, async () => {
    const request = requestOf();
    if (last.body !== JSON.stringify(request)) last = { body: JSON.stringify(request), headers: newKey() };
    const { id } = await post("v1/reviews", request, { headers: last.headers });
    addEventListener("hashchange", () => (last = {}), { once: true });
    location.hash = addressOf("reviews", id);
  });
}

byId("start-review").addEventListener("input", () => {
  sessionStorage.setItem(`columns ${shown.collection}`, JSON.stringify(BOXES.map((id) => byId(id).value)));
  byId("own-columns").hidden = byId("fields").value !== "questions";
});
onSubmit(
  "start-review",
  starter(byId("start-review").querySelector("button"), () => {
    if (byId("uploads").querySelector("progress")) throw new Error("Some files are still being added.");
    return { collection: shown.collection, fields: chosenFields() };
  }),
);
