// What every view shares: its place in the header, and deleting what it shows.

import { remove } from "./api.js";
import { attempt, byId, element, link, words } from "./dom.js";

// `parents` are pairs of an address and a name.
export function enter(view, name, parents = []) {
  const steps = [...parents.map((parent) => link(...parent)), ...(name ? [words("strong", "", name)] : [])];
  byId("trail").replaceChildren(...steps.map((step) => element("li", "", step)));
  document.title = name ? `${name} · Unabridged` : "Unabridged";
  for (const each of document.querySelectorAll("main")) each.hidden = each.id !== view;
}

// Without a share, the bar only says that something is under way.
export function showLoading(text, share) {
  byId("loading-text").textContent = text;
  if (share) byId("loading-bar").value = share;
  else byId("loading-bar").removeAttribute("value");
}

// Has the view show again what the service holds.
export const refresh = () => dispatchEvent(new Event("stale"));

export function offerToDelete(what, paths, then = refresh) {
  if (!confirm(`Delete ${what}? This cannot be undone.`)) return;
  attempt(async () => {
    for (const path of paths) {
      await remove(path).catch((error) => error.status === 404 || Promise.reject(error));
    }
    then();
  });
}
