// Taking files and texts in: by the picker, a drop or a paste. They go on while the view changes.

import { addressOf, current } from "./address.js";
import { extracted, json, newKey, remove, upload } from "./api.js";
import { attempt, button, byId, count, element, faultOf, onSubmit, percent, refusal, words } from "./dom.js";
import { refresh } from "./frame.js";

const USUAL_COLLECTION = "Documents";
const HIDDEN = /^(\.|~\$)/; // Word keeps a ~$ file beside an open document
const MAX_HASHED = 2 ** 28; // bytes, which it reads at once
const OUTCOMES = { added: "added", replaced: "replaced", updated: "skipped as unchanged", unchanged: "skipped as unchanged" };
const NUM_NAMED = 3; // of the files that were cut off

let queue = Promise.resolve();
const waiting = new Set(); // the keys of the files in that queue
const unsent = new Set(); // { name, id } of those that have not arrived whole

const keyOf = (file, { collection, name }) => JSON.stringify([collection, name, file.size, file.lastModified]);

// Each entry is { file, name }, with `verbatim` for a pasted text. The service decides what is new.
async function take(entries, areMany = entries.length > 1) {
  const { kind, subject } = current();
  const typed = byId("home").hidden ? "" : byId("collection-name").value.trim();
  const collection = kind === "collections" ? subject : typed || (areMany ? USUAL_COLLECTION : "");
  if (typed) byId("collection-name").value = "";
  if (collection && kind !== "collections") location.hash = addressOf("collections", collection);
  dismissFaults();
  const counts = { added: 0, replaced: 0, [OUTCOMES.unchanged]: 0, unreadable: 0, "not sent": 0 };
  for (const { file, ...about } of entries) {
    const member = collection ? { ...about, collection } : about;
    if (!waiting.has(keyOf(file, member))) enqueue(file, member, counts);
  }
  byId("intake").textContent = "";
  await queue;
  const said = Object.entries(counts).map(([outcome, number]) => number && `${number.toLocaleString("en")} ${outcome}`);
  if (!collection || !said.some(Boolean)) return;
  Object.assign(byId("intake"), { collection, hidden: current().subject !== collection, textContent: `${said.filter(Boolean).join(", ")}.` });
}

const dismissFaults = () => byId("uploads").querySelectorAll(".fault").forEach((row) => row.remove());

function showFault(row, error, retry) {
  row.replaceChildren(...faultOf(error, retry), button("Dismiss", () => row.remove()));
  Object.assign(row, { className: "fault" }).firstChild.role = "alert";
}

// A page cannot open a file again by itself, so after a reload it can only say what was cut off.
async function reportCutOff() {
  const [files, names] = [JSON.parse(sessionStorage.getItem("unsent")) ?? [], []];
  sessionStorage.removeItem("unsent");
  for (const { name, id } of files) {
    const status = id && (await json(`v1/documents/${id}`).catch(() => null))?.status;
    if (!status || status === "uploading") names.push(name);
    if (status === "uploading") await remove(`v1/documents/${id}`).then(refresh);
  }
  if (!names.length) return;
  const more = names.length > NUM_NAMED ? ` and ${count(names.length - NUM_NAMED, "other file")}` : "";
  const said = `The upload of ${names.slice(0, NUM_NAMED).join(", ")}${more} was cut off. Add ${names[1] ? "them" : "it"} again.`;
  showFault(byId("uploads").appendChild(element("li")), refusal(said));
}

// With the hash, a file that is there already is not sent. Only a secure origin can compute it.
async function hashed(file, about) {
  const canHash = about.collection && crypto.subtle && file.size <= MAX_HASHED;
  const digest = canHash && (await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  const sha256 = digest && Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const place = about.verbatim && about.collection && (sha256 || newKey()["Idempotency-Key"]); // texts may begin alike
  return { ...about, ...(sha256 && { sha256 }), ...(place && { place }) };
}

function enqueue(file, about, counts = {}) {
  const bar = Object.assign(element("progress"), { value: 0, ariaLabel: about.name });
  const [stage, sending] = [element("small"), { name: about.name }];
  const row = element("li", "", words("span", "", about.name), stage, bar);
  const tell = ({ progress }) => {
    stage.textContent = `Reading its text${progress ? `: ${percent(progress)}` : ""}`;
    if (progress) bar.value = progress;
  };
  unsent.add(sending);
  byId("uploads").append(row);
  waiting.add(keyOf(file, about));
  queue = queue.then(async () => {
    let id;
    try {
      for await (const sent of upload(file, await hashed(file, about))) [sending.id, id, bar.value] = [sent.id, sent.id, sent.share];
      unsent.delete(sending);
      bar.removeAttribute("value");
      const { characters, outcome } = await extracted(id, tell);
      if (!characters) throw refusal("It holds no text.");
      counts[OUTCOMES[outcome]] += 1;
      row.remove();
      if (about.verbatim) byId("pasted").value = "";
      if (!about.collection) location.hash = addressOf("documents", id);
    } catch (error) {
      // In a collection it may have replaced another by now, so only a refusal removes it.
      if (id && (!about.collection || error.status === 422)) remove(`v1/documents/${id}`).catch(() => {});
      counts[[413, 422].includes(error.status) ? "unreadable" : "not sent"] += 1;
      const retry = () => (row.remove(), enqueue(file, about));
      const said = Object.assign(new Error(`${about.name}: ${error.message}`), { status: error.status });
      showFault(row, said, retry);
    }
    unsent.delete(sending);
    waiting.delete(keyOf(file, about));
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
      if (!found.length) throw refusal("The folder holds no files.");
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
  addEventListener("hashchange", ({ oldURL, newURL }) => oldURL.split("?")[0] === newURL.split("?")[0] || dismissFaults());
  addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());
  addEventListener("pagehide", ({ persisted }) => persisted || sessionStorage.setItem("unsent", JSON.stringify([...unsent])));
  attempt(reportCutOff);
}
