// The first view: a place for files, and what the service holds already.

import { addressOf } from "./address.js";
import { json, listDocuments } from "./api.js";
import { button, byId, count, element, fill, link, percent, words } from "./dom.js";
import { enter, offerToDelete } from "./frame.js";
import { plainly, titleOf } from "./wording.js";

const NUM_NAMED = 3; // of a review's fields
const FORMATS = { docx: "Word", doc: "Word", email: "E-mail", msg: "E-mail", image: "Picture", text: "Text" };

export const nameOf = ({ name }) => name ?? "Unnamed document";

export function factsOf({ status, progress, error, format, pages, characters, warnings }) {
  if (error) return plainly(error);
  if (status === "uploading") return "Not all of it has arrived. If it was cut off, add it again.";
  if (status === "extracting") return `Reading its text${progress ? `: ${percent(progress)}` : ""}`;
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

// A review's cells are counted only when its row comes into view.
const counting = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    counting.unobserve(target);
    json(`v1/reviews/${target.review}?counts=true`).then(({ fields, unsure, checked }) => {
      const more = fields.length > NUM_NAMED ? ` and ${fields.length - NUM_NAMED} more` : "";
      target.querySelector("small").append(` · ${unsure} unsure · ${checked} checked`);
      target.querySelector("a").append(words("small", "", fields.slice(0, NUM_NAMED).map(titleOf).join(", ") + more));
    }, () => {}); // its link works all the same
  }
});

export function reviewRow({ id, collection, created_at: time, documents, status }) {
  const name = `${collection ?? "Review"}, ${new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}`;
  const facts = `${count(documents, "document")}${status === "done" ? "" : ` · ${status}`}`;
  const node = row(addressOf("reviews", id), name, facts, "this review", [`v1/reviews/${id}?purge=true`]);
  counting.observe(Object.assign(node, { review: id }));
  return node;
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
  fill(byId("all-reviews"), []); // their counts may have changed
  fill(byId("all-reviews"), reviews, reviewRow);
  fill(byId("loose"), documents.filter((x) => !x.collection), documentRow);
}
