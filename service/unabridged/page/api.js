// The service. Paths are relative, so the page also works under a proxy's prefix.

import { byId } from "./dom.js";

const PART_SIZE = 1 << 20;
const PATIENCE = 60_000; // milliseconds
const PASSING = [429, 502, 503, 507];
const TUS = { "Tus-Resumable": "1.0.0" };

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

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
async function call(path, { headers, ...options } = {}) {
  let deadline = Date.now() + PATIENCE;
  for (let delay = 250; ; delay = Math.min(delay * 2, 4000)) {
    const response = await fetch(path, { ...options, headers: { ...headers, ...authorization() } })
      .catch(() => options.signal?.throwIfAborted());
    if (response?.ok) return response;
    if (response?.status === 401) {
      await askForKey();
      deadline = Date.now() + PATIENCE;
    } else if ((!response || PASSING.includes(response.status)) && Date.now() < deadline) {
      await sleep(delay + 1000 * (Number(response?.headers.get("Retry-After")) || 0));
    } else if (response) {
      const { detail } = await response.json().catch(() => ({}));
      const error = new Error(detail ?? `The service answered ${response.status}.`);
      throw Object.assign(error, { status: response.status });
    } else {
      throw new Error("The service cannot be reached.");
    }
  }
}

const json = async (path, options) => (await call(path, options)).json();

export const listModels = async () => (await json("v1/models")).models;

// Yields the document's id and the share sent, first as soon as the document exists.
export async function* upload(file, isVerbatim, signal) {
  const headers = {
    ...TUS,
    "Upload-Length": file.size,
    "Upload-Metadata": isVerbatim ? `verbatim ${btoa("true")}` : "",
    "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-"),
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

// The document's status and its text, once that has been extracted.
export async function load(id, signal) {
  let status = await json(`v1/documents/${id}`, { signal });
  while (status.status === "extracting") {
    await sleep(200);
    status = await json(`v1/documents/${id}`, { signal });
  }
  if (status.error) throw new Error(status.error);
  const bytes = await (await call(`v1/documents/${id}/text`, { signal })).arrayBuffer();
  // Response.text() would drop a leading U+FEFF, and shift every offset.
  return { status, text: new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes) };
}

// Starts a reading, and yields its states until it ends. Aborting the signal cancels it.
export async function* read(id, request, signal) {
  const readings = `v1/documents/${id}/readings`;
  let state = await json(readings, { method: "POST", body: JSON.stringify(request), signal });
  const path = `${readings}/${state.id}`;
  try {
    while (state.status === "running") {
      yield state;
      for await (state of events(await call(`${path}/events`, { signal }))) {
        if (!state.status) throw new Error("The document has expired. Open the file again.");
        if (state.status !== "running") break;
        yield state;
      }
      if (state.status === "running") await sleep(500); // the connection broke
    }
  } finally {
    if (state.status === "running") remove(path);
  }
  if (state.status !== "done") throw new Error(state.error ?? "The reading was cancelled.");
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

// Outlives the page. What it fails to delete expires.
function remove(path) {
  fetch(path, { method: "DELETE", headers: authorization(), keepalive: true }).catch(() => {});
}

export const discard = (id) => remove(`v1/documents/${id}`);
