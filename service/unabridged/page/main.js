// Opening a file: by the picker, a drop or a paste.

import { discard, listModels, load, upload } from "./api.js";
import { byId, count, showError, showWarnings } from "./dom.js";
import { Labels } from "./labels.js";
import { Questions } from "./questions.js";
import { Strip } from "./strip.js";
import { Viewer } from "./viewer.js";

const FORMATS = { docx: "Word", doc: "Word", email: "E-mail", msg: "E-mail", image: "Picture", text: "Text" };

const viewer = new Viewer();
const strip = new Strip(viewer);
const labels = new Labels(strip);
const questions = new Questions(viewer, strip);
let current = new AbortController(); // ends with the document

async function open(file, isVerbatim = false) {
  current.abort();
  const { signal } = (current = new AbortController());
  clear(file.name);
  try {
    const models = await listModels();
    signal.throwIfAborted();
    labels.offer(models.filter(({ task }) => task === "classify"));
    questions.offer(models.filter(({ task }) => task === "qa"));

    let id;
    signal.addEventListener("abort", () => id && discard(id));
    for await (const sent of upload(file, isVerbatim, signal)) {
      if (!id) labels.open((id = sent.id), signal); // reading keeps close behind the upload
      showStage("Uploading", sent.share);
    }
    showStage("Extracting the text");
    const { status, text } = await load(id, signal);
    if (!text.trim()) throw new Error("The file holds no text.");
    show(status, text);
    questions.open(id, signal);
  } catch (error) {
    if (signal.aborted) return;
    current.abort();
    showWorkspace(false);
    showError(new Error(`${file.name}: ${error.message}`));
    byId("choose").focus();
  }
}

function clear(name) {
  showError(null);
  showWorkspace(true);
  showStage("Uploading", 0);
  byId("file-name").textContent = name;
  for (const id of ["file-facts", "warnings", "verdict", "scores"]) byId(id).replaceChildren();
  byId("overview").hidden = true;
  viewer.show("");
  questions.close();
}

function show({ format, pages, characters, warnings }, text) {
  const kind = FORMATS[format] ?? format?.toUpperCase();
  const facts = [kind, pages && count(pages, "page"), count(characters, "character")];
  byId("file-facts").textContent = facts.filter(Boolean).join(" · ");
  byId("loading").hidden = true;
  showWarnings(warnings);
  viewer.show(text, Boolean(pages));
  byId("overview").hidden = false;
}

function showWorkspace(isOpen) {
  byId("welcome").hidden = isOpen;
  for (const id of ["workspace", "file", "choose-another"]) byId(id).hidden = !isOpen;
}

function showStage(name, share) {
  byId("loading").hidden = false;
  byId("loading-stage").textContent = name;
  if (share === undefined) byId("loading-bar").removeAttribute("value");
  else byId("loading-bar").value = share;
}

for (const id of ["choose", "choose-another"]) {
  byId(id).addEventListener("click", () => byId("picker").click());
}
byId("picker").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  open(files[0]);
  if (files.length > 1) showWarnings([`Only the first of ${files.length} files was opened.`]);
});
addEventListener("paste", ({ clipboardData, target }) => {
  if (byId("welcome").hidden || target instanceof HTMLInputElement) return;
  const text = clipboardData.getData("text/plain");
  if (clipboardData.files.length && !text) open(clipboardData.files[0]);
  else if (text) open(new File([text], "Pasted text"), true);
});
addEventListener("pagehide", () => {
  current.abort();
  showWorkspace(false);
});

listModels().catch(showError); // asks for a key now, if one is needed
