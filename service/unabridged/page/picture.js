// The picture of a PDF's page, on which the service marks what the text highlights.

import { call } from "./api.js";
import { byId, element, faultOf } from "./dom.js";

// In the middle, or from its start if it does not fit.
function showMark() {
  const frame = byId("picture-frame");
  const { marked, clientWidth: width, clientHeight: height } = frame.firstChild ?? {};
  const [left, top, right, bottom] = marked ?? [0.1, 0, 0.9, 0];
  const offset = (from, to, whole, seen) => from * whole - Math.max((seen - (to - from) * whole) / 2, 4);
  frame.scrollTo(offset(left, right, width, frame.clientWidth), offset(top, bottom, height, frame.clientHeight));
}

export class Picture {
  #viewer;
  #document; // { id, pages, signal }, or null if it is no PDF
  #mark = { start: 0, end: 0 };
  #page = 1;
  #isWanted = true; // until the user hides it
  #drawing = new AbortController();

  constructor(viewer) {
    this.#viewer = viewer;
    viewer.addEventListener("highlight", ({ detail }) => {
      this.#mark = detail;
      if (detail.end && this.#isWanted) this.#draw(viewer.pageAt(detail.start));
      else this.#hide();
    });
    byId("picture-show").addEventListener("click", () => {
      this.#isWanted = true;
      this.#draw(viewer.pageAt(this.#mark.end ? this.#mark.start : viewer.position));
      byId("picture-hide").focus();
    });
    byId("picture-hide").addEventListener("click", () => {
      this.#isWanted = false;
      this.#hide();
      viewer.reveal();
      byId("picture-show").focus();
    });
    new ResizeObserver(showMark).observe(byId("picture-frame"));
    byId("picture-before").addEventListener("click", () => this.#draw(this.#page - 1));
    byId("picture-after").addEventListener("click", () => this.#draw(this.#page + 1));
  }

  open(status, signal) {
    this.#document = status?.format === "pdf" ? { id: status.id, pages: status.pages, signal } : null;
    this.#mark = { start: 0, end: 0 };
    this.#hide();
  }

  #hide() {
    this.#drawing.abort();
    byId("picture").hidden = true;
    byId("picture-show").hidden = !this.#document;
  }

  async #draw(page) {
    if (!this.#document) return;
    this.#drawing.abort();
    const [{ id, pages, signal: leaving }, { start, end }] = [this.#document, this.#mark];
    const signal = AbortSignal.any([(this.#drawing = new AbortController()).signal, leaving]);
    const [frame, note] = [byId("picture-frame"), byId("picture-note")];
    [this.#page, byId("picture").hidden, byId("picture-show").hidden] = [page, false, true];
    [byId("picture-before").disabled, byId("picture-after").disabled] = [page <= 1, page >= pages];
    byId("picture-page").textContent = `Page ${page} of ${pages}`;
    note.replaceChildren();
    frame.replaceChildren(Object.assign(element("progress"), { ariaLabel: "Drawing the page" }));
    try {
      const response = await call(`v1/documents/${id}/pages/${page}?start=${start}&end=${end}`, { signal });
      const bitmap = await createImageBitmap(await response.blob());
      signal.throwIfAborted();
      const { width, height } = bitmap;
      const canvas = Object.assign(element("canvas"), { width, height, role: "img", ariaLabel: `Page ${page}` });
      canvas.getContext("2d").drawImage(bitmap, 0, 0);
      frame.replaceChildren(canvas);
      const marked = (canvas.marked = JSON.parse(response.headers.get("X-Marked")));
      showMark();
      if (!marked && end && page === this.#viewer.pageAt(start)) note.append("The words could not be marked here. The text marks them.");
    } catch (error) {
      if (!signal.aborted) frame.replaceChildren(element("p", "fault", ...faultOf(error, () => this.#draw(page))));
    }
  }
}
