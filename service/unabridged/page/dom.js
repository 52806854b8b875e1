// Building the page. Strings only ever become text nodes, so a document's markup stays text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export const percent = (share) => `${Math.round(share * 100)}%`;

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// For users' words, which may run from right to left.
export function words(tag, className, ...children) {
  return Object.assign(element(tag, className, ...children), { dir: "auto" });
}

export const link = (href, ...children) => Object.assign(words("a", "", ...children), { href });

export function button(text, onClick, label) {
  const node = Object.assign(element("button", "", text), { type: "button", ariaLabel: label ?? null });
  node.addEventListener("click", onClick);
  return node;
}

export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(event.submitter);
  });
}

// Leaves the children alone if what they show is the same, so that the focus stays where it is.
export function fill(node, data, build = String) {
  if (node.shows === JSON.stringify(data)) return;
  node.shows = JSON.stringify(data);
  const focused = node.contains(document.activeElement) && document.activeElement.href;
  node.replaceChildren(...data.map(build));
  if (focused) [...node.querySelectorAll("a")].find(({ href }) => href === focused)?.focus();
}

// The message, and a way to try again unless the request itself was at fault.
export function faultOf(error, retry) {
  const isFinal = error.status >= 400 && error.status < 500 && error.status !== 429;
  return [element("span", "", error.message), ...(retry && !isFinal ? [button("Try again", retry)] : [])];
}

export function showError(error, retry) {
  if (error?.name === "AbortError") return;
  byId("error").hidden = !error;
  const again = retry && (() => (showError(null), retry()));
  byId("error").replaceChildren(...(error ? faultOf(error, again) : []));
}

export async function attempt(work) {
  try {
    await work();
  } catch (error) {
    showError(error, () => attempt(work));
  }
}

// A fault of what the user gave, which another try would not mend.
export const refusal = (message) => Object.assign(new Error(message), { status: 422 });

// A handler that ignores its button while its work is under way.
export function once(button, work) {
  return () => {
    if (button.ariaBusy) return;
    showError(null);
    attempt(async () => {
      button.ariaBusy = true;
      await work().finally(() => (button.ariaBusy = null));
    });
  };
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(element("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const COLOURS = ["#d9734e", "#2a9187", "#6b7fd7", "#d9a520", "#b062a8", "#6f9f3f", "#8a8f98"];

export const colourOf = (index) => COLOURS[index % COLOURS.length];

export function showWarnings(warnings) {
  const list = byId("warnings");
  const known = new Set([...list.children].map((item) => item.textContent));
  list.append(...warnings.filter((text) => !known.has(text)).map((text) => element("li", "", text)));
}
