// One document: its text, and beside it a review's cell, its questions, its spans and its label.

import { addressOf } from "./address.js";
import { extracted, textOf } from "./api.js";
import { CellEditor } from "./cell.js";
import { byId, showWarnings } from "./dom.js";
import { enter, offerToDelete, showLoading } from "./frame.js";
import { factsOf, nameOf } from "./home.js";
import { Labels } from "./labels.js";
import { Picture } from "./picture.js";
import { Questions } from "./questions.js";
import { tableOf } from "./review.js";
import { Spans } from "./spans.js";
import { Strip } from "./strip.js";
import { Viewer } from "./viewer.js";
import { plainly } from "./wording.js";

const viewer = new Viewer();
const strip = new Strip(viewer);
const panels = [new Labels(strip), new Spans(viewer), new Questions(viewer, strip)];
const picture = new Picture(viewer);
const editor = new CellEditor(viewer);

export async function showDocument({ subject, options, models, signal }) {
  const id = encodeURIComponent(subject);
  const table = options.has("review") ? await tableOf(encodeURIComponent(options.get("review")), signal) : null;
  const row = table?.rows.find(({ document_id }) => document_id === subject);
  const tell = (status) => showLoading(`${nameOf(status)} · ${factsOf(status)}`, status.progress);
  const status = await extracted(id, tell, signal).catch((error) => (row && error.status === 404 ? null : Promise.reject(error)));
  byId("workspace").classList.toggle("gone", !status);
  picture.open(status, signal);
  if (!status) return showCellAlone(table, row, options.get("field"), signal);
  showLoading(`Opening ${nameOf(status)}…`);
  const text = await textOf(id, signal);
  const parents = status.collection ? [[addressOf("collections", status.collection), status.collection]] : [];
  enter("workspace", nameOf(status), [...parents, ...(table ? [[addressOf("reviews", table.id), "Review"]] : [])]);
  byId("file-facts").textContent = factsOf(status);
  byId("delete").onclick = () => {
    offerToDelete(nameOf(status), [`v1/documents/${id}`], () => location.replace(parents[0]?.[0] ?? "#/"));
  };
  byId("warnings").replaceChildren();
  showWarnings([...(status.status === "uploading" ? [factsOf(status)] : []), ...status.warnings.map(plainly)]);
  viewer.show(text, Boolean(status.pages));
  for (const panel of panels) panel.open({ id, options, models, readings: status.readings, signal });
  editor.open(table, id, options.get("field"), signal);
  const [, start, end] = options.get("at")?.match(/^(\d+)-(\d+)$/) ?? [];
  if (end) viewer.highlight(Number(start), Number(end));
}

// A table keeps its quotes, so its cells can be checked after their document is gone.
function showCellAlone(table, row, field, signal) {
  enter("workspace", row.file, [[addressOf("reviews", table.id), "Review"]]);
  byId("file-facts").textContent = "It has been deleted or replaced, or has expired. Its cells can still be checked.";
  byId("warnings").replaceChildren();
  viewer.show("");
  editor.open(table, row.document_id, field, signal);
}
