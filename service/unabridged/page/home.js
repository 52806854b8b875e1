// The first view: a place for files, and what the service holds already.

import { addressOf } from "./address.js";
import { json, listDocuments } from "./api.js";
import { button, byId, count, element, fill, link } from "./dom.js";
import { enter, offerToDelete } from "./frame.js";

const FORMATS = { docx: "Word", doc: "Word", email: "E-mail", msg: "E-mail", image: "Picture", text: "Text" };

export const nameOf = ({ name }) => name ?? "Unnamed document";

export function factsOf({ status, error, format, pages, characters, warnings }) {
  if (status !== "complete") return error ?? status;
  const size = pages ? count(pages, "page") : count(characters, "character");
  const kind = FORMATS[format] ?? format?.toUpperCase();
  return [kind, size, warnings.length && count(warnings.length, "warning")].filter(Boolean).join(" · ");
}

function row(address, name, facts, what, paths) {
  const deleter = button("Delete", () => offerToDelete(what, paths), `Delete ${name}`);
  return element("li", "", link(address, name), element("small", "", facts), deleter);
}

export function documentRow(document) {
  const [name, path] = [nameOf(document), `v1/documents/${document.id}`];
  return row(addressOf("documents", document.id), name, factsOf(document), name, [path]);
}

export function reviewRow({ id, created_at: time, documents, status }) {
  const name = `Review of ${new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
  const facts = `${count(documents, "document")} · ${status}`;
  return row(addressOf("reviews", id), name, facts, "this review and its corrections", [`v1/reviews/${id}?purge=true`]);
}

function collectionRow([name, documents]) {
  const [facts, paths] = [count(documents.length, "document"), documents.map(({ id }) => `v1/documents/${id}`)];
  return row(addressOf("collections", name), name, facts, `${name}, with its ${facts}`, paths);
}

export async function showHome({ signal }) {
  enter("home");
  if (document.activeElement === document.body) byId("choose").focus();
  const documents = await listDocuments({}, signal);
  const { reviews } = await json("v1/reviews", { signal });
  const collections = Map.groupBy(documents.filter((x) => x.collection), (x) => x.collection);
  fill(byId("collections"), [...collections].sort(([a], [b]) => a.localeCompare(b)), collectionRow);
  fill(byId("all-reviews"), reviews, reviewRow);
  fill(byId("loose"), documents.filter((x) => !x.collection), documentRow);
}
