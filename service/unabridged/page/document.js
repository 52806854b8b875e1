// One document: its text, and beside it a review's cell, its questions, its spans and its label.

import { addressOf } from "./address.js";
import { extracted, textOf } from "./api.js";
import { CellEditor } from "./cell.js";
import { byId, showWarnings } from "./dom.js";
import { enter, offerToDelete } from "./frame.js";
import { factsOf, nameOf } from "./home.js";
import { Labels } from "./labels.js";
import { Questions } from "./questions.js";
import { tableOf } from "./review.js";
import { Spans } from "./spans.js";
import { Strip } from "./strip.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer();
const strip = new Strip(viewer);
const panels = [new Labels(strip), new Spans(viewer), new Questions(viewer, strip)];
const editor = new CellEditor(viewer);

export async function showDocument({ subject, options, models, signal }) {
  const id = encodeURIComponent(subject);
  const status = await extracted(id, signal);
  const text = await textOf(id, signal);
  const table = options.has("review") ? await tableOf(encodeURIComponent(options.get("review")), signal) : null;
  const parents = status.collection ? [[addressOf("collections", status.collection), status.collection]] : [];
  enter("workspace", nameOf(status), [...parents, ...(table ? [[addressOf("reviews", table.id), "Review"]] : [])]);
  byId("file-facts").textContent = factsOf(status);
  byId("delete").onclick = () => {
    offerToDelete(nameOf(status), [`v1/documents/${id}`], () => location.replace(parents[0]?.[0] ?? "#/"));
  };
  byId("warnings").replaceChildren();
  showWarnings(status.warnings);
  viewer.show(text, Boolean(status.pages));
  for (const panel of panels) panel.open({ id, options, models, signal });
  editor.open(table, id, options.get("field"));
  const [, start, end] = options.get("at")?.match(/^(\d+)-(\d+)$/) ?? [];
  if (end) viewer.highlight(Number(start), Number(end));
}
