// A collection: its documents, with what is found in them and its reviews.

import { addressOf } from "./address.js";
import { json, listDocuments, sleep } from "./api.js";
import { offerColumns } from "./columns.js";
import { attempt, byId, count, fill, onSubmit } from "./dom.js";
import { enter, refresh } from "./frame.js";
import { notes, showHits, WAYS } from "./hits.js";
import { documentRow, reviewRow } from "./home.js";

const POLL = { busy: 700, idle: 5000 }; // milliseconds

let shown; // the collection's name
let left; // { address, link, top, members }, when one of its links was followed

export async function showCollection({ subject: collection, options, models, signal }) {
  const place = left?.address === location.hash ? left : null;
  const way = Object.keys(WAYS).find((each) => options.get(each));
  if (shown !== collection) fill(byId("members"), []);
  if (shown !== collection) byId("indexed").textContent = "Loading…";
  [shown, left] = [collection, null];
  if (!place) byId("hits").replaceChildren();
  if (!place) fill(byId("reviews"), []); // their counts may have changed
  byId("intake").hidden = byId("intake").collection !== collection;
  byId("query").value = options.get(way) ?? "";
  byId("ask-across").hidden = !models.some(({ task }) => task === "qa");
  offerColumns(collection, models);
  enter("collection", collection);
  (place?.link ?? byId("query")).focus({ preventScroll: true });
  byId("collection").scrollTop = place?.top ?? 0;

  const documents = await list(collection, signal);
  const isCurrent = place && place.members === byId("members").shows && byId("hits").querySelector("a");
  if (way && !isCurrent) attempt(() => showHits(way, options.get(way), { collection, models, documents, signal }));
  for (let waited = 0; !signal.aborted; waited += POLL.busy) {
    await sleep(POLL.busy);
    const isBusy = !byId("indexing").hidden || byId("uploads").querySelector("progress");
    if (isBusy || waited < POLL.idle || waited % POLL.idle < POLL.busy) await list(collection, signal);
  }
}

async function list(collection, signal) {
  const isSending = byId("uploads").querySelector("progress");
  const documents = await listDocuments({ collection }, signal);
  const { reviews } = await json("v1/reviews", { signal });
  const path = `v1/collections/${encodeURIComponent(collection)}`;
  const none = (error) => (error.status === 404 ? { indexed: 0, failed: 0 } : Promise.reject(error));
  const { indexed, failed, warnings } = await json(path, { signal }).catch(none);
  fill(byId("members"), documents, documentRow);
  fill(byId("reviews"), reviews.filter((each) => each.collection === collection), reviewRow);
  Object.assign(byId("indexing"), { value: indexed, max: documents.length || 1 });
  byId("indexing").hidden = !isSending && indexed + failed >= documents.length;
  const said = `${count(documents.length, "document")}, ${indexed.toLocaleString("en")} ready to search`;
  if (byId("indexed").textContent !== said) byId("indexed").textContent = said;
  const faults = failed ? warnings : [];
  if (byId("index-faults").textContent !== faults.join("")) byId("index-faults").replaceChildren(...notes(faults));
  return documents;
}

for (const id of ["hits", "members"]) {
  byId(id).addEventListener("click", ({ target }) => {
    const link = target.closest("a");
    if (link) left = { address: location.hash, link, top: byId("collection").scrollTop, members: byId("members").shows };
  });
}
onSubmit("search", (submitter) => {
  const address = addressOf("collections", shown, { [submitter?.value ?? "search"]: byId("query").value.trim() });
  left = null;
  byId("intake").textContent = "";
  if (location.hash === address) refresh();
  else location.hash = address;
});
