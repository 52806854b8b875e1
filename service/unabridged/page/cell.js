// One cell of a review beside its document, to be confirmed or corrected.

import { badge } from "./answers.js";
import { json, post } from "./api.js";
import { attempt, byId, onSubmit, refusal, showError } from "./dom.js";
import { refresh } from "./frame.js";
import { cellAddress, tableAddress, valueOf } from "./review.js";
import { plainly, titleOf, whereOf } from "./wording.js";

export class CellEditor {
  #viewer;
  #place; // { review, document_id, field }
  #cell;
  #chosen; // the start and end of the text that was selected last
  #box; // of the value: a list for a statement or a choice
  #isEdited = false;

  constructor(viewer) {
    this.#viewer = viewer;
    const save = () => this.#send(this.#correction());
    onSubmit("cell-form", () => attempt(save));
    byId("cell-absent").addEventListener("click", () => attempt(() => this.#send({ status: "absent" })));
    byId("cell-undo").addEventListener("click", () => attempt(() => this.#send(null)));
    byId("cell-discard").addEventListener("click", () => (showError(null), this.#show(this.#cell)));
    document.addEventListener("selectionchange", () => {
      const selected = !byId("cell").hidden && viewer.selected;
      if (!selected) return;
      [this.#chosen, byId("cell-quote").value] = [selected, viewer.slice(...selected)];
      this.#setEdited(true);
    });
    byId("cell-form").addEventListener("input", () => this.#setEdited(true));
    for (const way of [byId("cell-next"), byId("cell-back")]) {
      way.addEventListener("click", (event) => {
        if (!this.#isEdited) return;
        event.preventDefault();
        attempt(() => save().then(() => (location.hash = way.hash)));
      });
    }
    addEventListener("beforeunload", (event) => this.#isEdited && event.preventDefault());
  }

  // `table` is that of a review, or null if the document was not opened from one.
  open(table, id, field, signal) {
    const row = table?.rows.find(({ document_id }) => document_id === id);
    byId("cell").hidden = !row?.cells[field];
    if (byId("cell").hidden) return;
    this.#place = { review: table.id, document_id: id, field };
    signal.addEventListener("abort", () => this.#leave());
    const { question, clause, statement, choice, options, type } = table.fields[field];
    const meaning = clause ?? statement ?? choice ?? question;
    byId("cell-field").textContent = titleOf(field);
    byId("cell-meaning").textContent = meaning === field ? "" : meaning;
    const values = statement ? ["yes", "no"] : options;
    byId("cell-choice").replaceChildren(...values.map((value) => new Option(value, value)));
    byId("cell-value").parentElement.hidden = byId("cell-choice").parentElement.hidden = true;
    this.#box = byId(values.length ? "cell-choice" : "cell-value");
    this.#box.parentElement.hidden = !(question || type) && ["clause", "label"].includes(row.cells[field].kind);
    byId("cell-back").href = tableAddress(table, row);
    const all = table.rows.flatMap((each) => Object.entries(each.cells).map(([name, cell]) => ({ each, name, cell })));
    const here = all.findIndex(({ each, name }) => each === row && name === field);
    const next = [...all.slice(here + 1), ...all.slice(0, here)].find(({ cell }) => cell.status === "unsure");
    byId("cell-next").hidden = !next;
    if (next) byId("cell-next").href = cellAddress(table.id, next.each, next.name);
    this.#show(row.cells[field]);
    byId(row.cells[field].quote ? "cell-confirm" : "cell-absent").focus({ preventScroll: true });
    byId("cell").parentElement.scrollTop = 0;
  }

  // By any other way than its own two links, such as the browser's back button.
  #leave() {
    const isToBeSaved = this.#isEdited && confirm(`Save your change to “${titleOf(this.#place.field)}”?`);
    this.#isEdited = false;
    byId("cell").hidden = true;
    if (!isToBeSaved) return;
    // Another try must not take the cell that is open by then.
    const place = this.#place;
    let correction;
    queueMicrotask(() => attempt(() => this.#send((correction ??= this.#correction()), place).then(refresh)));
  }

  #setEdited(isEdited) {
    this.#isEdited = isEdited;
    byId("cell-confirm").textContent = isEdited || !this.#cell.quote ? "Save" : "Confirm";
    byId("cell-discard").hidden = !isEdited;
    byId("cell-undo").hidden = isEdited || !(this.#cell.checked || this.#cell.outdated);
    byId("cell-next").textContent = isEdited ? "Save, and next unsure cell" : "Next unsure cell";
    byId("cell-back").textContent = isEdited ? "Save, and back" : "Back to the table";
  }

  #show(cell) {
    [this.#cell, this.#chosen] = [cell, null];
    const facts = [cell.checked && "✓ checked", whereOf(cell), cell.note && plainly(cell.note)].filter(Boolean);
    byId("cell-status").replaceChildren(badge(cell.status), ` ${facts.join(" · ")}`);
    byId("cell-quote").value = cell.quote ?? "";
    this.#box.value = valueOf(cell);
    this.#setEdited(false);
    getSelection().removeAllRanges();
    this.#viewer.highlight(cell.start ?? 0, cell.end ?? 0);
  }

  // What the form shows, or else a refusal: the service would fill a gap with what the cell had.
  #correction() {
    const hasBox = !this.#box.parentElement.hidden;
    const [quote, value] = [byId("cell-quote").value.trim(), hasBox && this.#box.value.trim()];
    const isNew = quote && (this.#chosen || quote !== this.#cell.quote?.trim().replace(/\r\n?/g, "\n"));
    const span = isNew && this.#viewer.find(quote, this.#chosen?.[0] ?? this.#cell.start ?? 0);
    if (isNew ? !span : !quote && (!value || this.#cell.quote)) {
      const cause = quote ? "That quote is not in the document." : "There is no quote.";
      throw refusal(`${cause} Select it in the text, or paste it from there.`);
    }
    if (hasBox && !value && (this.#box.options || (!isNew && this.#cell.value))) {
      throw refusal("There is no value. Give one, or choose “Not in this document”.");
    }
    return { status: "found", ...(span && { start: span[0], end: span[1] }), ...(value && { value }) };
  }

  // Without a correction, it takes the last one back.
  async #send(correction, place = this.#place) {
    const { review, ...which } = place;
    const path = `v1/reviews/${review}/corrections`;
    const undo = () => json(`${path}?${new URLSearchParams(which)}`, { method: "DELETE" });
    const cell = await (correction ? post(path, { ...which, ...correction }) : undo());
    showError(null);
    if (place === this.#place && !byId("cell").hidden) this.#show(cell);
  }
}
