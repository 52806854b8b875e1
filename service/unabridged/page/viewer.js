// The document's text. The browser lays out only the blocks in view, so a book stays quick.

import { byId, element } from "./dom.js";

const BLOCK = 4000; // UTF-16 units
const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

export class Viewer {
  // The service's offsets count code points; those of JavaScript's strings count UTF-16 units.
  #blocks = []; // { node, text, start }, with `start` in code points
  #marked = [];
  length = 0;

  show(text, hasPages = false) {
    const nodes = document.createDocumentFragment();
    this.#blocks = [];
    this.#marked = [];
    this.length = 0;
    let page = 0;
    for (let from = 0, to; from < text.length; from = to) {
      to = from + blockLength(text.slice(from, from + BLOCK + 1));
      const block = { text: text.slice(from, to), start: this.length };
      block.node = element("div", "block", shown(block.text));
      if (hasPages && (from === 0 || text[from - 1] === "\f")) block.node.dataset.page = ++page;
      nodes.append(block.node);
      this.#blocks.push(block);
      this.length += block.text.replace(SURROGATE_PAIR, " ").length;
    }
    byId("text").replaceChildren(nodes);
    byId("scroller").scrollTop = 0;
  }

  highlight(start, end) {
    for (const { node, text } of this.#marked) node.replaceChildren(shown(text));
    this.#marked = this.#blocks.slice(this.#indexAt(start), this.#indexAt(end - 1) + 1);
    for (const block of this.#marked) {
      const characters = Array.from(shown(block.text));
      const [from, to] = [Math.max(start - block.start, 0), end - block.start];
      const part = (...range) => characters.slice(...range).join("");
      block.node.replaceChildren(part(0, from), element("mark", "", part(from, to)), part(to));
    }
    settle(() => byId("text").querySelector("mark")?.scrollIntoView({ block: "center" }));
  }

  scrollTo(offset) {
    const index = this.#indexAt(offset);
    const { node, start } = this.#blocks[index];
    const share = (offset - start) / (this.#end(index) - start);
    settle(() => {
      byId("scroller").scrollTop = node.offsetTop + share * node.offsetHeight;
    });
  }

  // The offset at the middle of the view.
  get position() {
    const y = byId("scroller").scrollTop + byId("scroller").clientHeight / 2;
    const index = Math.max(this.#blocks.findLastIndex(({ node }) => node.offsetTop <= y), 0);
    const { node, start } = this.#blocks[index] ?? {};
    if (!node) return 0;
    const share = Math.min(Math.max((y - node.offsetTop) / node.offsetHeight, 0), 1);
    return start + share * (this.#end(index) - start);
  }

  #indexAt(offset) {
    return Math.max(this.#blocks.findLastIndex(({ start }) => start <= offset), 0);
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
