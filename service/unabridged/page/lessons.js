// Teaching from a review's corrections: on the service, or as a file for `unabridged teach`.

import { post, remove, textOf } from "./api.js";
import { attempt, byId, count, element, refusal, save, words } from "./dom.js";
import { plainly, titleOf } from "./wording.js";

const NO_CLAUSE = ["classifier", "statement", "choice"];
const NOTHING = "No cell has been checked yet. Open a cell, and confirm or correct it.";

const isChecked = ({ rows }) => rows.some(({ cells }) => Object.values(cells).some(({ checked }) => checked));

const right = (tally) => tally.found_right + tally.absent_right;

addEventListener("hashchange", () => byId("lessons").close());

export async function teach(table) {
  if (!isChecked(table)) throw refusal(NOTHING);
  const { fields, unused } = await post("v1/lessons", { review_id: table.id });
  const kept = Object.entries(fields).filter(([, trial]) => trial.kept);
  const item = (field, text) => element("li", "", words("strong", "", titleOf(field)), ` ${text}`);
  const gains = kept.map(([field, { untaught, taught }]) => item(field, `now settles ${right(taught)} of ${count(taught.cells, "cell")} rightly, up from ${right(untaught)}.`));
  const idle = unused.map(({ field, documents, reason }) => item(field, `learnt nothing from ${count(documents.length, "correction")}. ${plainly(reason)}`));
  byId("lessons-outcome").textContent = kept.length
    ? `${count(kept.length, "column")} improved. New reviews of this collection use what was learnt.`
    : "No column improved, so reviews use them untaught. Your corrections are kept, and more of them may help.";
  byId("lessons-list").replaceChildren(...gains, ...idle);
  byId("review-again").hidden = byId("forget").hidden = !kept.length;
  byId("forget").onclick = () => {
    const forgotten = () => byId("lessons").close();
    attempt(() => remove(`v1/lessons?${new URLSearchParams({ collection: table.collection })}`).then(forgotten));
  };
  byId("lessons").showModal();
}

// Data that `teach` takes as it is: each document's text, and only the cells that were checked.
export async function exportCorrections(table) {
  if (!isChecked(table)) throw refusal(NOTHING);
  const [lines, gone] = [[], []];
  const isKnown = ({ checked, status, end }) => checked && (status === "absent" || end);
  for (const { file, document_id: id, cells } of table.rows) {
    const own = Object.entries(cells).filter(([, { kind }]) => !NO_CLAUSE.includes(kind));
    if (!own.some(([, cell]) => isKnown(cell))) continue;
    const found = own.filter(([, cell]) => isKnown(cell) && cell.status === "found");
    const spans = found.map(([label, { start, end }]) => ({ start, end, label }));
    const unchecked = own.filter(([, cell]) => !isKnown(cell)).map(([label]) => label);
    try {
      lines.push(`${JSON.stringify({ id: file, text: await textOf(id), spans, unchecked })}\n`);
    } catch (error) {
      if (![404, 410].includes(error.status)) throw new Error(`${file}: ${error.message}`);
      gone.push(file);
    }
  }
  if (lines.length) save(new Blob(lines), "corrections.jsonl");
  if (gone.length) throw refusal(`Left out, since the documents are gone: ${gone.join(", ")}.`);
  if (!lines.length) throw refusal("None of the checked cells is a clause with a quote. The table's exports have them all.");
}
