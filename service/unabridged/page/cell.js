// One cell of a review beside its document, to be confirmed or corrected.

import { addressOf } from "./address.js";
import { json, post } from "./api.js";
import { attempt, byId, onSubmit, showError } from "./dom.js";
import { cellAddress, valueOf } from "./review.js";

export class CellEditor {
  #viewer;
  #place; // { review, document_id, field }
  #cell;
  #chosen; // the start and end of the text that was selected last

  constructor(viewer) {
    this.#viewer = viewer;
    onSubmit("cell-form", () => attempt(() => this.#send(this.#correction())));
    byId("cell-absent").addEventListener("click", () => attempt(() => this.#send({ status: "absent" })));
    byId("cell-undo").addEventListener("click", () => attempt(() => this.#send(null)));
    document.addEventListener("selectionchange", () => {
      const selected = !byId("cell").hidden && viewer.selected;
      if (selected) byId("cell-quote").value = viewer.slice(...selected);
      if (selected) [this.#chosen, byId("cell-confirm").textContent] = [selected, "Save"];
    });
    byId("cell-form").addEventListener("input", () => (byId("cell-confirm").textContent = "Save"));
  }

  // `table` is that of a review, or null if the document was not opened from one.
  open(table, id, field) {
    const row = table?.rows.find(({ document_id }) => document_id === id);
    byId("cell").hidden = !row?.cells[field];
    if (byId("cell").hidden) return;
    this.#place = { review: table.id, document_id: id, field };
    const { question, clause, type } = table.fields[field];
    byId("cell-field").textContent = field.replaceAll("_", " ");
    byId("cell-meaning").textContent = clause ?? (question === field ? "" : question);
    byId("cell-value").parentElement.hidden = !(question || type) && ["clause", "label"].includes(row.cells[field].kind);
    byId("cell-back").href = addressOf("reviews", table.id);
    const all = table.rows.flatMap((each) => Object.entries(each.cells).map(([name, cell]) => ({ each, name, cell })));
    const here = all.findIndex(({ each, name }) => each === row && name === field);
    const next = [...all.slice(here + 1), ...all.slice(0, here)].find(({ cell }) => cell.status === "unsure");
    byId("cell-next").hidden = !next;
    if (next) byId("cell-next").href = cellAddress(table.id, next.each, next.name);
    this.#show(row.cells[field]);
    byId(row.cells[field].quote ? "cell-confirm" : "cell-absent").focus();
  }

  #show(cell) {
    [this.#cell, this.#chosen] = [cell, null];
    byId("cell-status").textContent = [cell.status, cell.checked && "✓ checked", cell.note].filter(Boolean).join(" · ");
    byId("cell-quote").value = cell.quote ?? "";
    byId("cell-value").value = valueOf(cell);
    byId("cell-undo").hidden = !(cell.checked || cell.outdated);
    byId("cell-confirm").textContent = cell.quote ? "Confirm" : "Save";
    this.#viewer.highlight(cell.start ?? 0, cell.end ?? 0);
  }

  #correction() {
    const [quote, value] = [byId("cell-quote").value.trim(), byId("cell-value").value.trim()];
    const isNew = quote && (this.#chosen || quote !== this.#cell.quote?.trim().replace(/\r\n?/g, "\n"));
    const span = isNew && this.#viewer.find(quote, this.#chosen?.[0] ?? this.#cell.start ?? 0);
    const hasValue = value && !byId("cell-value").parentElement.hidden;
    if (isNew ? !span : !quote && !hasValue) {
      const cause = quote ? "That quote is not in the document." : "There is no quote.";
      throw Object.assign(new Error(`${cause} Select it in the text, or paste it from there.`), { status: 422 });
    }
    return { status: "found", ...(span && { start: span[0], end: span[1] }), ...(hasValue && { value }) };
  }

  // Without a correction, it takes the last one back.
  async #send(correction) {
    const place = this.#place;
    const { review, ...which } = place;
    const path = `v1/reviews/${review}/corrections`;
    const undo = () => json(`${path}?${new URLSearchParams(which)}`, { method: "DELETE" });
    const cell = await (correction ? post(path, { ...which, ...correction }) : undo());
    showError(null);
    if (place === this.#place) this.#show(cell);
  }
}
