"""The text that a browser would show of a page, running no scripts and fetching nothing."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum

from selectolax.lexbor import LexborHTMLParser, LexborNode

from unabridged.files.content import Content, decode
from unabridged_model.errors import InputError
from unabridged_model.text.charsets import labelled_encoding


class _Gap(IntEnum):
    """What separates two runs of text. Of several in a row, the widest stands."""

    NONE = 0
    SPACE = 1
    CELL = 2
    LINE = 3
    PARAGRAPH = 4


_SPELLING = ("", " ", "\t", "\n", "\n\n")
_TAGS = {
    _Gap.CELL: "td th",
    _Gap.LINE: "address article aside br caption center dd details div dt fieldset figcaption "
    "figure footer form header legend li main nav option section summary text tr",
    _Gap.PARAGRAPH: "blockquote dl h1 h2 h3 h4 h5 h6 hr ol p pre table textarea title ul",
}
_GAPS = {tag: gap for gap, tags in _TAGS.items() for tag in tags.split()}
_UNSHOWN = {"script", "style", "template", "iframe", "noembed", "noframes", "rp", "rt"}
_HIDING = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_WHITE = re.compile(r"[ \t\r\n\f]+")
_DECLARATION = re.compile(
    rb"""<(?:meta\s[^>]{0,200}?charset|\?xml\s[^>]{0,200}?encoding)\s*=\s*["']?([\w.:-]+)""",
    re.IGNORECASE,
)


def read_html(data: bytes, encoding: str | None) -> Content:
    source = decode(data, encoding or _declared_encoding(data))
    root = LexborHTMLParser(source.text).root
    parts: list[str] = []
    gap = _Gap.NONE
    for item in _walk(root) if root else ():
        if isinstance(item, _Gap):
            gap = max(gap, item)
        else:
            parts += [_SPELLING[gap] if parts else "", item]
            gap = _Gap.NONE
    return replace(source, text="".join(parts), format="html")


def _declared_encoding(data: bytes) -> str | None:
    if declaration := _DECLARATION.search(data, 0, 8192):
        with contextlib.suppress(InputError):  # browsers pass over a label that they do not know
            encoding = labelled_encoding(declaration[1].decode())
            # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
            return None if (encoding or "").startswith(("utf-16", "utf-32")) else encoding
    return None


def _walk(root: LexborNode) -> Iterator[str | _Gap]:
    """Text and gaps in reading order. A stack, since unclosed tags can nest thousands deep."""
    stack: list[tuple[LexborNode | _Gap, bool, bool]] = [(root, False, False)]
    while stack:
        node, is_verbatim, in_cell = stack.pop()
        if isinstance(node, _Gap):
            yield node
        elif node.is_text_node:
            yield from _runs(node.text_content or "", is_verbatim)
        elif node.is_element_node and _is_shown(node):
            gap = _GAPS.get(node.tag or "", _Gap.NONE)
            if in_cell and node.tag in ("p", "div"):  # or each cell of a row would get a line
                gap = _Gap.SPACE
            yield gap
            # A cell that holds many blocks is a column of a page's layout, not an entry in a table.
            children = list(node.iter(include_text=True))
            if gap == _Gap.CELL:
                in_cell = True
            in_cell = in_cell and sum(child.tag in ("p", "div") for child in children) <= 2
            is_verbatim = is_verbatim or node.tag in ("pre", "textarea")
            stack.append((gap, is_verbatim, in_cell))
            stack += [(child, is_verbatim, in_cell) for child in reversed(children)]


def _is_shown(element: LexborNode) -> bool:
    if element.tag in ("html", "body"):  # pages hide these only until their scripts have run
        return True
    attributes = element.attributes
    is_hidden = "hidden" in attributes or _HIDING.search(attributes.get("style") or "")
    return element.tag not in _UNSHOWN and not is_hidden


def _runs(text: str, is_verbatim: bool) -> Iterator[str | _Gap]:
    if is_verbatim:
        yield text.replace("\f", "\n")
        return
    text = _WHITE.sub(" ", text.replace("\xa0", " "))
    if text.startswith(" "):
        yield _Gap.SPACE
    if words := text.strip(" "):
        yield words
    if text.endswith(" "):
        yield _Gap.SPACE
