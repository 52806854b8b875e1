// A review's table, as it fills, and taking it away.

import { addressOf } from "./address.js";
import { call, json, remove, sleep, textOf } from "./api.js";
import { attempt, byId, count, element, fill, link, save, showError, words } from "./dom.js";
import { enter, refresh } from "./frame.js";

const POLL = 1000; // milliseconds
const PAGE = 100; // rows

let shown; // the review, with its table
let left; // the address of the cell that was opened last

export const tableOf = (id, signal) => json(`v1/reviews/${id}?format=json`, { signal });

export const cellAddress = (review, { document_id: id }, field) => addressOf("documents", id, { review, field });

export function valueOf({ value }) {
  if (Array.isArray(value)) return value.join("; ");
  if (value?.unit) return count(value.count, value.unit);
  if (value?.currency === "%") return `${value.amount}%`;
  if (value?.amount !== undefined) return `${value.currency ?? ""} ${value.amount.toLocaleString("en", { maximumFractionDigits: 20 })}`.trim();
  return value ?? "";
}

export async function showReview({ subject: id, options, signal }) {
  const first = Number(options.get("from")) || 0;
  let state = (shown = await tableOf(id, signal));
  enter("review", "Review", state.collection ? [[addressOf("collections", state.collection), state.collection]] : []);
  draw(shown, first);
  [...byId("rows").querySelectorAll("a")].find(({ hash }) => hash === left)?.focus();
  while (state.status === "running") {
    await sleep(POLL);
    state = await json(`v1/reviews/${id}`, { signal });
    if (["progress", "status", "error"].some((key) => state[key] !== shown[key])) draw((shown = await tableOf(id, signal)), first);
  }
}

function draw({ id, status, progress, error, fields, rows, reviewed }, first) {
  const cells = rows.flatMap((row) => Object.values(row.cells));
  const [unsure, checked] = [cells.filter((x) => x.status === "unsure"), cells.filter((x) => x.checked)];
  const facts = `${reviewed} of ${count(rows.length, "document")} reviewed · ${unsure.length} unsure · ${checked.length} checked`;
  byId("review-facts").textContent = [facts, ["failed", "cancelled"].includes(status) && status, error].filter(Boolean).join(" · ");
  byId("review-bar").value = progress;
  byId("review-bar").hidden = byId("cancel-review").hidden = status !== "running";
  byId("export-corrections").disabled = !checked.length;
  const names = Object.keys(fields);
  fill(byId("columns"), ["file", ...names], (name) => Object.assign(words("th", "", name.replaceAll("_", " ")), { scope: "col" }));
  const part = rows.slice(first, first + PAGE).map((row) => ({ id, ...row }));
  fill(byId("rows"), part, (row) => {
    const warnings = row.warnings.map((text) => element("p", "warning", text));
    const head = element("th", "", link(addressOf("documents", row.document_id), row.file), ...warnings);
    const fault = () => Object.assign(element("td", "none", row.error), { colSpan: names.length });
    const own = row.error ? [fault()] : names.map((name) => cellOf(cellAddress(id, row, name), row.cells[name]));
    return element("tr", "", Object.assign(head, { scope: "row" }), ...own);
  });
  const starts = Array.from({ length: rows.length > PAGE ? Math.ceil(rows.length / PAGE) : 0 }, (_, n) => n * PAGE);
  byId("row-pages").replaceChildren(...starts.map((from) => link(addressOf("reviews", id, { from }), `from ${from + 1}`)));
}

function cellOf(address, cell) {
  const state = [cell.status !== "found" && cell.status, cell.checked && "✓ checked"].filter(Boolean).join(" · ");
  const text = words("span", "", valueOf(cell) || (cell.quote ?? ""));
  const opener = link(address, element("small", "", state), text);
  opener.addEventListener("click", () => (left = opener.hash));
  return element("td", cell.status, opener);
}

// Data that `teach` takes as it is: each document's text, and only the cells that were checked.
async function exportCorrections() {
  const [lines, gone] = [[], []];
  const isKnown = ({ checked, status, end }) => checked && (status === "absent" || end);
  for (const { file, document_id: id, cells } of (await tableOf(shown.id)).rows) {
    const own = Object.entries(cells).filter(([, { kind }]) => kind !== "classifier");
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
  showError(gone.length ? new Error(`Left out, since the documents are gone: ${gone.join(", ")}.`) : null);
}

for (const format of ["xlsx", "csv"]) {
  const fetchTable = async () => (await call(`v1/reviews/${shown.id}?format=${format}`)).blob();
  byId(`export-${format}`).addEventListener("click", () => attempt(async () => save(await fetchTable(), `review.${format}`)));
}
byId("export-corrections").addEventListener("click", () => attempt(exportCorrections));
byId("cancel-review").addEventListener("click", () => attempt(() => remove(`v1/reviews/${shown.id}`).then(refresh)));
