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

export function showError(error) {
  if (error?.name === "AbortError") return;
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
}

export function showWarnings(warnings) {
  const list = byId("warnings");
  const known = new Set([...list.children].map((item) => item.textContent));
  list.append(...warnings.filter((text) => !known.has(text)).map((text) => element("li", "", text)));
}

export function usageText({ windows, windows_read: read }) {
  return read === windows ? `Read all: ${count(read, "window")}` : `${count(read, "window")} read`;
}
