// The document from left to right: each window's label and score, the answers, and the view.

import { byId, colourOf, element, percent } from "./dom.js";

const MAX_KEYS = 7;
const KEYS = { ArrowLeft: -0.01, ArrowRight: 0.01, PageUp: -0.1, PageDown: 0.1, Home: -1, End: 1 };

export class Strip {
  #viewer;
  #labels = [];
  #windows = new Map(); // a running reading reports only its latest
  #share = 0;

  constructor(viewer) {
    this.#viewer = viewer;
    const strip = byId("strip");
    const shareAt = (event) => (event.clientX - strip.getBoundingClientRect().x) / strip.clientWidth;
    strip.addEventListener("click", (event) => this.#go(shareAt(event)));
    strip.addEventListener("pointermove", (event) => this.#describe(shareAt(event)));
    strip.addEventListener("pointerleave", () => this.#describe(this.#share));
    strip.addEventListener("keydown", (event) => {
      if (!(event.key in KEYS)) return;
      event.preventDefault();
      this.#go(this.#share + KEYS[event.key]);
    });
    byId("scroller").addEventListener("scroll", () => this.#point(viewer.position / viewer.length));
    new ResizeObserver(() => this.#draw()).observe(strip);
  }

  colour(label) {
    return colourOf(this.#labels.indexOf(label));
  }

  reset(labels) {
    this.#labels = labels;
    this.#windows.clear();
    const keys = labels.slice(0, MAX_KEYS).map((label) => {
      const key = element("span", "key", label);
      key.style.setProperty("--colour", this.colour(label));
      return key;
    });
    byId("legend").replaceChildren(...keys);
    this.#point(this.#viewer.position / this.#viewer.length);
    this.#draw();
  }

  add(windows) {
    for (const { start, end, page, scores } of windows) {
      const [label, score] = Object.entries(scores).sort((a, b) => b[1] - a[1])[0];
      this.#windows.set(`${start} ${label}`, { start, end, page, label, score });
    }
    this.#draw();
    this.#describe(this.#share);
  }

  pin(offsets) {
    const pins = offsets.map((offset) => {
      const pin = element("span", "pin");
      pin.style.left = `${(100 * offset) / this.#viewer.length}%`;
      return pin;
    });
    byId("pins").replaceChildren(...pins);
  }

  // Each window is a bar as high as its top score; windows that overlap share the way between.
  #draw() {
    const canvas = byId("strip").querySelector("canvas");
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    if (!this.#viewer.length) return;
    const context = canvas.getContext("2d");
    const x = (offset) => Math.round((canvas.width * offset) / this.#viewer.length);
    const windows = [...this.#windows.values()].sort((a, b) => a.start - b.start);
    const top = windows.reduce((most, { score }) => Math.max(most, Math.abs(score)), 1);
    const bars = windows.map((window, index) => {
      const next = windows.slice(index + 1, index + 65).find(({ start }) => start > window.start);
      return { ...window, end: Math.min(window.end, next?.start ?? Infinity) };
    });
    for (const { start, end, label, score } of bars.sort((a, b) => a.score - b.score)) {
      const width = x(end) - x(start);
      const height = (canvas.height * Math.abs(score)) / top;
      context.fillStyle = this.colour(label);
      context.fillRect(x(start), canvas.height - height, Math.max(width - (width > 5), 1), height);
    }
  }

  #go(share) {
    this.#point(Math.min(Math.max(share, 0), 1));
    if (this.#viewer.length) this.#viewer.scrollTo(this.#share * this.#viewer.length);
  }

  #point(share) {
    this.#share = share || 0;
    byId("cursor").style.left = `${100 * this.#share}%`;
    byId("strip").ariaValueNow = Math.round(100 * this.#share);
    byId("strip").ariaValueText = this.#describe(this.#share);
  }

  #describe(share) {
    const offset = share * this.#viewer.length;
    const here = [...this.#windows.values()].filter((w) => w.start <= offset && offset <= w.end);
    const [best] = here.sort((a, b) => b.score - a.score);
    const score = best ? `: ${best.label} ${best.score.toFixed(2)}` : "";
    return (byId("strip-note").textContent = `${percent(share)} of the way${score}`);
  }
}
