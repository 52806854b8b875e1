// The service. Paths are relative, so the page also works under a proxy's prefix.

import { byId } from "./dom.js";
import { gone, plainly } from "./wording.js";

const PART_SIZE = 1 << 20;
const PATIENCE = { busy: 30_000, unreachable: 1500 }; // milliseconds
const PASSING = [429, 502, 503, 507];
const TUS = { "Tus-Resumable": "1.0.0" };

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function authorization() {
  const key = sessionStorage.getItem("key");
  return key ? { Authorization: `Bearer ${key}` } : {};
}

function askForKey() {
  const dialog = byId("key-dialog");
  const isWrong = sessionStorage.getItem("key");
  byId("key-reason").textContent = isWrong ? "That key was refused." : "This service needs a key.";
  dialog.returnValue = byId("key").value = "";
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve, reject) => {
    const onClose = () => {
      if (!dialog.returnValue) return reject(new Error("This service needs an API key."));
      resolve(sessionStorage.setItem("key", byId("key").value.trim()));
    };
    dialog.addEventListener("close", onClose, { once: true });
  });
}

// Every request that the page makes is safe to repeat.
export async function call(path, { headers, ...options } = {}) {
  let started = Date.now();
  for (let delay = 250; ; delay = Math.min(delay * 2, 4000)) {
    const response = await fetch(path, { ...options, headers: { ...headers, ...authorization() } })
      .catch(() => options.signal?.throwIfAborted());
    if (response?.ok) return response;
    const patience = response ? PATIENCE.busy * PASSING.includes(response.status) : PATIENCE.unreachable;
    if (response?.status === 401) {
      await askForKey();
      started = Date.now();
    } else if (Date.now() - started < patience) {
      await sleep(delay + 1000 * (Number(response?.headers.get("Retry-After")) || 0));
    } else if (response) {
      const { detail } = await response.json().catch(() => ({}));
      const error = new Error(plainly(detail ?? `The service answered ${response.status}.`));
      throw Object.assign(error, { status: response.status });
    } else {
      throw new Error("The service cannot be reached.");
    }
  }
}

export const json = async (path, options) => (await call(path, options)).json();

export const post = (path, body, options) => json(path, { method: "POST", body: JSON.stringify(body), ...options });

export const remove = (path) => call(path, { method: "DELETE" });

export const newKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

export async function listModels() {
  return (await json("v1/models")).models;
}

// By name.
export async function listDocuments(filter, signal) {
  const found = [];
  for (let after = ""; after !== null; ) {
    const page = await json(`v1/documents?${new URLSearchParams({ ...filter, after, limit: 1000 })}`, { signal });
    found.push(...page.documents);
    after = page.next;
  }
  const order = new Intl.Collator("en", { numeric: true });
  return found.sort((a, b) => order.compare(a.name ?? "", b.name ?? ""));
}

const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

// Yields the document's id and the share sent, first as soon as the document exists.
export async function* upload(file, options, signal) {
  const headers = {
    ...TUS,
    "Upload-Length": file.size,
    "Upload-Metadata": Object.entries(options).map(([key, value]) => `${key} ${base64(value)}`).join(),
    ...newKey(),
  };
  const created = await call("v1/uploads", { method: "POST", headers, signal });
  const id = created.headers.get("Location").split("/").pop();
  const path = `v1/uploads/${id}`;
  for (let offset = 0; ; ) {
    yield { id, share: file.size ? offset / file.size : 1 };
    if (offset >= file.size) return;
    const response = await call(path, {
      method: "PATCH",
      headers: { ...TUS, "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" },
      body: await file.slice(offset, offset + PART_SIZE).arrayBuffer(),
      signal,
    }).catch((error) => {
      if (error.status !== 409) throw error; // 409: some of a try that seemed lost had arrived
      return call(path, { method: "HEAD", headers: TUS, signal });
    });
    offset = Number(response.headers.get("Upload-Offset"));
  }
}

// The document's status, once its text has been extracted. Until then, `tell` is given each status.
export async function extracted(id, tell, signal) {
  for (let delay = 100; ; await sleep((delay = Math.min(delay * 1.5, 1000)))) {
    const status = await json(`v1/documents/${id}`, { signal });
    if (status.error) throw Object.assign(new Error(plainly(status.error)), { status: 422 });
    if (status.status !== "extracting") return status;
    tell(status);
  }
}

export async function textOf(id, signal) {
  const bytes = await (await call(`v1/documents/${id}/text`, { signal })).arrayBuffer();
  // Response.text() would drop a leading U+FEFF, and shift every offset.
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

// An abort for this reason cancels a reading. After any other it goes on, to be joined again.
export const STOP = new DOMException("Stopped.", "AbortError");

const followers = new Map(); // how many follow each reading: equal requests share one

// Starts a reading, and yields its states until it ends.
export async function* read(id, request, signal) {
  let state = await post(`v1/documents/${id}/readings`, request);
  const path = `v1/documents/${id}/readings/${state.id}`;
  followers.set(path, (followers.get(path) ?? 0) + 1);
  try {
    while (state.status === "running") {
      signal.throwIfAborted();
      yield state;
      for await (state of events(await call(`${path}/events`, { signal }))) {
        if (!state.status) throw Object.assign(new Error(gone("document")), { status: 404 });
        if (state.status !== "running") break;
        signal.throwIfAborted();
        yield state;
      }
      if (state.status === "running" && !signal.aborted) await sleep(500); // the connection broke
    }
  } finally {
    followers.set(path, followers.get(path) - 1);
    if (signal.reason === STOP && !followers.get(path)) remove(path).catch(() => {});
  }
  signal.throwIfAborted();
  if (state.status !== "done") throw new Error(plainly(state.error ?? "The reading was cancelled."));
  yield state;
}

// EventSource cannot send a key.
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let held = ""; ; ) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (held + value).split("\n");
    held = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
