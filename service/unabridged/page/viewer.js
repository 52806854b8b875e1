// The document's text. The browser lays out only the blocks in view, so a book stays quick.

import { byId, element } from "./dom.js";

const BLOCK = 4000; // UTF-16 units
const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

const lengthOf = (text) => text.replace(SURROGATE_PAIR, " ").length;

export class Viewer extends EventTarget {
  // The service's offsets count code points; those of JavaScript's strings count UTF-16 units.
  #blocks = []; // { node, text, start, page, spans }, with `start` in code points
  #text = "";
  #mark = { start: 0, end: 0 };
  // A book can have a hundred thousand entities, so each block gets its own as it comes into view.
  #waiting = new IntersectionObserver(
    (entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && this.#paint(target.block)),
    { root: byId("scroller"), rootMargin: "100%" },
  );
  length = 0;

  show(text, hasPages = false) {
    const nodes = document.createDocumentFragment();
    this.#waiting.disconnect();
    [this.#blocks, this.#text, this.#mark, this.length] = [[], text, { start: 0, end: 0 }, 0];
    let page = 0;
    for (let from = 0, to; from < text.length; from = to) {
      to = from + blockLength(text.slice(from, from + BLOCK + 1));
      const block = { text: text.slice(from, to), start: this.length, spans: [] };
      block.node = Object.assign(element("div", "block", shown(block.text)), { block });
      if (hasPages && (from === 0 || text[from - 1] === "\f")) block.node.dataset.page = ++page;
      block.page = page;
      nodes.append(block.node);
      this.#blocks.push(block);
      this.length += lengthOf(block.text);
    }
    byId("text").replaceChildren(nodes);
    byId("scroller").scrollTop = 0;
  }

  // An empty span takes the highlight away.
  highlight(start, end) {
    const before = this.#under(this.#mark);
    this.#mark = { start, end };
    for (const block of [...before, ...this.#under(this.#mark)]) this.#paint(block);
    this.dispatchEvent(new CustomEvent("highlight", { detail: this.#mark }));
    this.reveal();
  }

  reveal() {
    settle(() => byId("text").querySelector("mark")?.scrollIntoView({ block: "center" }));
  }

  pageAt(offset) {
    return this.#blocks[this.#indexAt(offset)]?.page || 1;
  }

  // Each span is { start, end, label, colour }. They may overlap.
  annotate(spans) {
    const changed = new Set(this.#blocks.filter((block) => block.spans.splice(0).length));
    for (const span of spans) for (const block of this.#under(span)) changed.add(block), block.spans.push(span);
    for (const { node } of changed) this.#waiting.observe(node);
  }

  slice(start, end) {
    const blocks = this.#under({ start, end });
    const origin = blocks[0]?.start ?? 0;
    return Array.from(blocks.map(({ text }) => text).join("")).slice(start - origin, end - origin).join("");
  }

  // The start and end of a quote, whatever its white space. Of several, the first from `near` on.
  find(quote, near) {
    const pattern = new RegExp(quote.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"), "g");
    let [first, from, start] = [null, 0, 0];
    for (const { 0: found, index } of this.#text.matchAll(pattern)) {
      [start, from] = [start + lengthOf(this.#text.slice(from, index)), index];
      if (start >= near) return [start, start + lengthOf(found)];
      first ??= [start, start + lengthOf(found)];
    }
    return first;
  }

  // The start and end of what is selected in the text, if anything is.
  get selected() {
    const range = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
    const offsetOf = (container, offset) => {
      const node = (container.closest ? container : container.parentElement).closest(".block");
      if (!node) return NaN;
      const before = new Range();
      before.setStart(node, 0);
      before.setEnd(container, offset);
      return node.block.start + lengthOf(before.toString());
    };
    const span = range && [offsetOf(range.startContainer, range.startOffset), offsetOf(range.endContainer, range.endOffset)];
    return span && span[0] < span[1] ? span : null;
  }

  scrollTo(offset) {
    const index = this.#indexAt(offset);
    const { node, start } = this.#blocks[index];
    const [scroller, share] = [byId("scroller"), (offset - start) / (this.#end(index) - start)];
    settle(() => {
      const y = node.offsetTop + share * node.offsetHeight - (scroller.clientHeight * offset) / this.length;
      scroller.scrollTop = offset ? (offset < this.length ? y : scroller.scrollHeight) : 0;
    });
  }

  // The offset at a line that moves from the top of the view to its bottom as the text scrolls.
  get position() {
    const { scrollTop, scrollHeight, clientHeight } = byId("scroller");
    const y = scrollTop + (clientHeight * scrollTop) / (scrollHeight - clientHeight || 1);
    const index = Math.max(this.#blocks.findLastIndex(({ node }) => node.offsetTop <= y), 0);
    const { node, start } = this.#blocks[index] ?? {};
    if (!node) return 0;
    const share = Math.min(Math.max((y - node.offsetTop) / node.offsetHeight, 0), 1);
    return start + share * (this.#end(index) - start);
  }

  #paint({ node, text, start, spans }) {
    const characters = Array.from(shown(text));
    const inside = (offset) => Math.min(Math.max(offset, start), start + characters.length);
    const edges = [{ start, end: Infinity }, this.#mark, ...spans].flatMap((span) => [span.start, span.end]);
    const borders = [...new Set(edges.map(inside))].sort((a, b) => a - b);
    const pieces = borders.slice(1).map((to, index) => {
      const from = borders[index];
      const covers = (span) => span.start <= from && to <= span.end;
      let piece = characters.slice(from - start, to - start).join("");
      if (covers(this.#mark)) piece = element("mark", "", piece);
      for (const { end, label, colour } of spans.filter(covers)) {
        piece = element("span", "tagged", piece);
        piece.style.setProperty("--colour", colour);
        if (end === to) piece.dataset.label = label;
      }
      return piece;
    });
    node.replaceChildren(...pieces);
    this.#waiting.unobserve(node);
  }

  #under({ start, end }) {
    return start < end ? this.#blocks.slice(this.#indexAt(start), this.#indexAt(end - 1) + 1) : [];
  }

  #indexAt(offset) {
    let [low, high] = [0, this.#blocks.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      [low, high] = this.#blocks[middle].start <= offset ? [middle, high] : [low, middle];
    }
    return low;
  }

  #end(index) {
    return this.#blocks[index + 1]?.start ?? this.length;
  }
}

// A block ends with its page, or else at a line's end, a space, or a whole character.
function blockLength(text) {
  if (text.includes("\f")) return text.indexOf("\f") + 1;
  if (text.length <= BLOCK) return text.length;
  const isSplit = text.codePointAt(BLOCK - 1) > 0xffff;
  return text.lastIndexOf("\n") + 1 || text.lastIndexOf(" ") + 1 || BLOCK - isSplit;
}

// One character for one: a browser shows no break for a lone CR or a form feed.
const shown = (text) => text.replace(/\r(?!\n)|\f/g, "\n");

// Blocks get their true heights as they come into view, which moves the target.
function settle(scroll) {
  scroll();
  requestAnimationFrame(() => requestAnimationFrame(scroll));
}
