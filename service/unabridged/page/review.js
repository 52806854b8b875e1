// A review's table, as it fills, and taking it away.

import { addressOf } from "./address.js";
import { badge } from "./answers.js";
import { call, json, remove, sleep } from "./api.js";
import { starter } from "./columns.js";
import { attempt, byId, count, element, fill, link, once, save, words } from "./dom.js";
import { enter, refresh } from "./frame.js";
import { exportCorrections, teach } from "./lessons.js";
import { plainly, titleOf, whereOf } from "./wording.js";

const POLL = 1000; // milliseconds
const PAGE = 100; // rows

let shown; // the review, with its table
let left; // the address of the cell that was opened last

export const tableOf = (id, signal) => json(`v1/reviews/${id}?format=json`, { signal });

export const cellAddress = (review, { document_id: id }, field) => addressOf("documents", id, { review, field });

// The part of a table that has this row.
export function tableAddress({ id, rows }, row) {
  const from = rows.indexOf(row) - (rows.indexOf(row) % PAGE);
  return addressOf("reviews", id, from ? { from } : {});
}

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
  const update = async () => draw((shown = await tableOf(id, signal)), first);
  addEventListener("focus", () => attempt(update), { signal }); // cells may have been checked in another tab
  while (state.status === "running") {
    await sleep(POLL);
    state = await json(`v1/reviews/${id}`, { signal });
    if (["progress", "status", "error"].some((key) => state[key] !== shown[key])) await update();
  }
}

function draw({ id, collection, status, progress, error, fields, rows, reviewed }, first) {
  const cells = rows.flatMap((row) => Object.values(row.cells));
  const [unsure, checked] = [cells.filter((x) => x.status === "unsure"), cells.filter((x) => x.checked)];
  const facts = `${reviewed} of ${count(rows.length, "document")} reviewed · ${unsure.length} unsure · ${checked.length} checked`;
  byId("review-facts").textContent = [facts, ["failed", "cancelled"].includes(status) && status, error && plainly(error)].filter(Boolean).join(" · ");
  byId("review-bar").value = progress;
  byId("review-bar").hidden = byId("cancel-review").hidden = status !== "running";
  byId("teach").hidden = !collection;
  const names = Object.keys(fields);
  fill(byId("columns"), ["file", ...names], (name) => Object.assign(words("th", "", titleOf(name)), { scope: "col" }));
  const part = rows.slice(first, first + PAGE).map((row) => ({ id, ...row }));
  fill(byId("rows"), part, (row) => {
    const warnings = row.warnings.map((text) => element("p", "warning", plainly(text)));
    const head = element("th", "", link(addressOf("documents", row.document_id), row.file), ...warnings);
    const fault = () => Object.assign(element("td", "none", plainly(row.error)), { colSpan: names.length });
    const own = row.error ? [fault()] : names.map((name) => cellOf(cellAddress(id, row, name), row.cells[name]));
    return element("tr", "", Object.assign(head, { scope: "row" }), ...own);
  });
  const starts = Array.from({ length: rows.length > PAGE ? Math.ceil(rows.length / PAGE) : 0 }, (_, n) => n * PAGE);
  byId("row-pages").replaceChildren(...starts.map((from) => link(addressOf("reviews", id, { from }), `from ${from + 1}`)));
}

function cellOf(address, cell) {
  const state = element("small", "", cell.status === "found" ? "" : badge(cell.status), cell.checked ? element("b", "checked", "✓ checked") : "");
  const text = words("span", "", valueOf(cell) || (cell.quote ?? plainly(cell.note ?? "")));
  const opener = link(address, state, text, words("small", "where", cell.quote ? whereOf(cell) : ""));
  opener.addEventListener("click", () => (left = opener.hash));
  return element("td", cell.status, opener);
}

for (const format of ["xlsx", "csv"]) {
  const fetchTable = async () => (await call(`v1/reviews/${shown.id}?format=${format}`)).blob();
  byId(`export-${format}`).addEventListener("click", () => attempt(async () => save(await fetchTable(), `review.${format}`)));
}
for (const [id, use] of Object.entries({ teach, "export-corrections": exportCorrections })) {
  byId(id).addEventListener("click", once(byId(id), async () => use(await tableOf(shown.id))));
}
byId("review-again").addEventListener("click", starter(byId("review-again"), () => ({ collection: shown.collection, fields: shown.fields })));
byId("cancel-review").addEventListener("click", () => attempt(() => remove(`v1/reviews/${shown.id}`).then(refresh)));
