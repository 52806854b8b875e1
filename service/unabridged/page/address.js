// A view's address, after the #: its kind, its subject, and all that it needs to come back.

export const addressOf = (kind, subject, options = {}) => {
  const query = String(new URLSearchParams(options));
  return `#/${kind}/${encodeURIComponent(subject)}${query && `?${query}`}`;
};

export function current() {
  const [, kind, subject, query] = location.hash.match(/^#\/(\w+)\/([^?]+)\??(.*)/) ?? [];
  return { kind, subject: new URLSearchParams(`s=${subject ?? ""}`).get("s"), options: new URLSearchParams(query) };
}

// Changes one option of the address, with no new step for the back button.
export function remember(name, ...values) {
  const { kind, subject, options } = current();
  options.delete(name);
  for (const value of values) if (value) options.append(name, value);
  history.replaceState(null, "", addressOf(kind, subject, options));
}

export const placeOf = ({ document_id: id, start, end }) => addressOf("documents", id, { at: `${start}-${end}` });
