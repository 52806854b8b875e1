// Showing the view that the address names.

import { current } from "./address.js";
import { listModels } from "./api.js";
import { showCollection } from "./collection.js";
import { showDocument } from "./document.js";
import { byId, showError } from "./dom.js";
import { enter, showLoading } from "./frame.js";
import { showHome } from "./home.js";
import { watchForFiles } from "./intake.js";
import { showReview } from "./review.js";

const VIEWS = { documents: showDocument, collections: showCollection, reviews: showReview };

let showing = new AbortController();

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const { kind, subject, options } = current();
  showError(null);
  try {
    const models = await listModels();
    signal.throwIfAborted();
    await (Object.hasOwn(VIEWS, kind) ? VIEWS[kind] : showHome)({ subject, options, models, signal });
  } catch (error) {
    if (signal.aborted) return;
    byId("loading").hidden = true;
    showError(error, show);
  }
}

function arrive() {
  showLoading("Loading…");
  enter("loading");
  show();
}

addEventListener("hashchange", arrive);
addEventListener("stale", show);
watchForFiles();
arrive();
