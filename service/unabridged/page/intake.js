// Taking files and texts in: by the picker, a drop or a paste. They go on while the view changes.

import { addressOf, current } from "./address.js";
import { extracted, listDocuments, remove, upload } from "./api.js";
import { attempt, button, byId, element, faultOf, onSubmit, words } from "./dom.js";

const USUAL_COLLECTION = "Documents";
const HIDDEN = /^(\.|~\$)/; // Word keeps a ~$ file beside an open document

let queue = Promise.resolve();
const waiting = new Set(); // the keys of the files in that queue

const keyOf = ({ collection, name, checksum }) => JSON.stringify([collection, name, checksum]);

// Each entry is { file, name }, with `verbatim` for a pasted text.
async function take(entries, areMany = entries.length > 1) {
  const { kind, subject } = current();
  const typed = byId("home").hidden ? "" : byId("collection-name").value.trim();
  const collection = kind === "collections" ? subject : typed || (areMany ? USUAL_COLLECTION : "");
  const earlier = [...waiting]; // one of these may be complete by the time that the list arrives
  const held = collection ? await listDocuments({ collection }) : [];
  const known = new Set([...earlier, ...waiting, ...held.filter(({ status }) => status === "complete").map(keyOf)]);
  if (collection) location.hash = kind === "collections" ? location.hash : addressOf("collections", collection);
  for (const { file, ...about } of entries) {
    const member = { ...about, collection, checksum: `${file.size}-${file.lastModified}` };
    if (!known.has(keyOf(member))) enqueue(file, collection ? member : about);
  }
}

function enqueue(file, about) {
  const bar = Object.assign(element("progress"), { value: 0, ariaLabel: about.name });
  const row = element("li", "", words("span", "", about.name), bar);
  byId("uploads").append(row);
  waiting.add(keyOf(about));
  queue = queue.then(async () => {
    let id;
    try {
      for await (const sent of upload(file, about)) [id, bar.value] = [sent.id, sent.share];
      bar.removeAttribute("value");
      if (!(await extracted(id)).characters) throw Object.assign(new Error("It holds no text."), { status: 422 });
      row.remove();
      if (about.verbatim) byId("pasted").value = "";
      if (!about.collection) location.hash = addressOf("documents", id);
    } catch (error) {
      if (id) remove(`v1/documents/${id}`).catch(() => {});
      const retry = () => (row.remove(), enqueue(file, about));
      const said = Object.assign(new Error(`${about.name}: ${error.message}`), { status: error.status });
      row.replaceChildren(...faultOf(said, retry), button("Dismiss", () => row.remove()));
      Object.assign(row, { className: "fault" }).firstChild.role = "alert";
    }
    waiting.delete(keyOf(about));
  });
}

const takeFiles = (files) => attempt(() => take(files.map((file) => ({ file, name: file.name }))));

function takeText(text) {
  const name = `${Array.from(text.trim().slice(0, 200).replace(/[\s\p{C}]+/gu, " ")).slice(0, 40).join("").trim()}…`;
  attempt(() => take([{ file: new File([text], name), name, verbatim: "true" }]));
}

// The files in a dropped folder, less the hidden ones, each named by its path.
async function* filesIn(entry) {
  if (entry.isFile) return yield { file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) };
  const reader = entry.createReader();
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const each of some) if (!HIDDEN.test(each.name)) yield* filesIn(each);
  }
}

export function watchForFiles() {
  for (const chooser of document.querySelectorAll(".choose")) {
    chooser.addEventListener("click", () => byId("picker").click());
  }
  byId("picker").addEventListener("change", ({ target }) => {
    if (target.files.length) takeFiles([...target.files]);
    target.value = ""; // so that the same file can be chosen again
  });
  onSubmit("paste", () => byId("pasted").value.trim() && takeText(byId("pasted").value));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (!entries.some(({ isDirectory }) => isDirectory)) return takeFiles([...event.dataTransfer.files]);
    attempt(async () => {
      const found = [];
      for (const entry of entries) found.push(...(await Array.fromAsync(filesIn(entry))));
      if (!found.length) throw Object.assign(new Error("The folder holds no files."), { status: 422 });
      await take(found, true);
    });
  });
  addEventListener("paste", (event) => {
    const { clipboardData, target } = event;
    const text = clipboardData.getData("text/plain");
    if (!text && clipboardData.files.length) return takeFiles([...clipboardData.files]);
    // An empty question box has the focus by itself, and so long a text is no question.
    const isDocument = target.id === "question" && !target.value && text.length > 1000;
    if (!text.trim() || (!isDocument && target.closest?.("input, textarea"))) return;
    event.preventDefault();
    takeText(text);
  });
  addEventListener("beforeunload", (event) => byId("uploads").querySelector("progress") && event.preventDefault());
}
