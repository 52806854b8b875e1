"""A page's elements to text in reading order, with its looks marked."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from unabridged.files.formulas import mathml_formula
from unabridged.files.html.styles import Style, StyleSheets, is_spaced, look_of
from unabridged.files.numerals import numeral
from unabridged.files.symbols import TICKED, UNTICKED, shown
from unabridged.files.tables.cells import placed
from unabridged.files.tables.writing import table_text
from unabridged.files.typography import APART, Look, marked


class _Gap(IntEnum):
    """What separates two runs of text. Of several in a row, the widest stands."""

    NONE = 0
    APART = 1
    SPACE = 2
    CELL = 3
    LINE = 4
    PARAGRAPH = 5


_SPELLING = ("", APART, " ", "\t", "\n", "\n\n")
_TAGS = {
    _Gap.APART: "button img label svg",
    _Gap.SPACE: "input select",
    _Gap.CELL: "td th",
    _Gap.LINE: "address article aside br caption center dd details div dt fieldset figcaption "
    "figure footer form header legend li main nav option section summary text tr",
    _Gap.PARAGRAPH: "blockquote dl h1 h2 h3 h4 h5 h6 hr ol p pre table textarea title ul",
}
_GAPS = {tag: gap for gap, tags in _TAGS.items() for tag in tags.split()}
_DISPLAYS = dict.fromkeys(("block", "flex", "grid", "list-item", "table-row"), _Gap.LINE)
_DISPLAYS["table-cell"] = _Gap.CELL
_ROLES = {"table": "table", "tr": "row", "td": "cell", "th": "cell"}
_DISPLAY_ROLES = {"table": "table", "table-row": "row", "table-cell": "cell"}
_GROUP_ORDER = {"thead": -1, "tfoot": 1}
_MAX_WIDTH, _MAX_HEIGHT = 1000, 65_534  # of a cell, as in browsers
_UNSHOWN = {"script", "style", "template", "iframe", "noembed", "noframes", "rp", "rt", "datalist"}
_LIST_TYPES = {"a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}
_UNNUMBERED = re.compile("none|disc|circle|square")
_NOTE_MARK = re.compile(r"\d{1,3}|[a-z]|[ivx]+")
_WHITE = re.compile(r"[ \t\r\n\f\xa0]+")

_Attributes = Mapping[str, str | None]


@dataclass(frozen=True, slots=True)
class _Inherited:
    is_verbatim: bool = False
    role: str = ""  # of the nearest part of a table
    starts_part: bool = False
    in_flex: bool = False
    is_invisible: bool = False
    look: Look = Look.PLAIN
    font: str | None = None


class _Label(str):
    """The number of a list item."""


class _Start(NamedTuple):
    role: str
    width: int
    height: int


class _End(NamedTuple):
    start: _Start


@dataclass
class _Flow:
    """The text of the page, or of one cell."""

    parts: list[str] = field(default_factory=list)
    gap: _Gap = _Gap.NONE
    is_label: bool = False

    def add(self, item: str | _Gap) -> None:
        if isinstance(item, _Gap):
            self.gap = max(self.gap, item)
        elif item:  # a list item's number stays on the line of its first paragraph
            self.parts += [" " if self.is_label else _SPELLING[self.gap] * bool(self.parts), item]
            self.gap, self.is_label = _Gap.NONE, isinstance(item, _Label)


def text_of(root: LexborNode, sheets: StyleSheets) -> str:
    flows, tables = [_Flow()], list[list[list[tuple[str, int, int]]]]()
    for item in _walk(root, sheets):
        match item:
            case str() | _Gap():
                flows[-1].add(item)
            case _Start("table"):
                tables.append([])
            case _Start("row"):
                tables[-1].append([])
            case _Start("cell"):
                flows.append(_Flow())
            case _End(_Start("cell", width, height)):
                tables[-1][-1].append(("".join(flows.pop().parts), width, height))
            case _End(_Start("table")):
                flows[-1].add(table_text(placed(tables.pop())))
    return "".join(flows[0].parts)


def _walk(root: LexborNode, sheets: StyleSheets) -> Iterator[str | _Gap | _Start | _End]:
    """A stack, since unclosed tags can nest thousands deep."""
    stack: list[tuple[LexborNode | _Gap | _End, _Inherited]] = [(root, _Inherited())]
    labels: dict[int, str] = {}
    while stack:
        node, outer = stack.pop()
        if isinstance(node, _Gap | _End):
            yield node
        elif node.is_text_node:
            yield from _runs(node.text_content or "", outer)
        elif node.is_element_node:
            tag, attributes = node.tag or "", node.attributes
            style = sheets.of(node, attributes.get("style"))
            if not _is_shown(tag, attributes, style):
                continue
            children = list(node.iter(include_text=True))
            gap, inner = _gap(tag, style, outer), _inherit(tag, attributes, style, outer)
            yield gap
            stack.append((gap, inner))
            if inner.starts_part:
                width = min(max(_integer(node, "colspan", 1), 1), _MAX_WIDTH)
                yield (
                    start := _Start(inner.role, width, _integer(node, "rowspan", 1) or _MAX_HEIGHT)
                )
                stack.append((_End(start), inner))
            if tag == "table":
                children.sort(key=lambda child: _GROUP_ORDER.get(child.tag or "", 0))
            if tag == "ol":
                labels |= _labels(node, style, sheets)
            elif tag == "li" and inner.look != Look.STRUCK and node.text().strip():
                yield _Label(labels.pop(node.mem_id, ""))
            if (own := _own_text(node, tag, attributes, inner)) is None:
                stack += [(child, inner) for child in reversed(children)]
            elif not inner.is_invisible:
                yield marked(own, Look.STRUCK) if inner.look == Look.STRUCK else own


def _is_shown(tag: str, attributes: _Attributes, style: Style) -> bool:
    if tag in ("html", "body"):  # pages hide these only until their scripts have run
        return True
    is_hidden = attributes.get("hidden", "until-found") != "until-found"  # that is only folded away
    is_closed = tag == "dialog" and "open" not in attributes
    return not (tag in _UNSHOWN or is_hidden or is_closed or style.get("display") == "none")


def _gap(tag: str, style: Style, outer: _Inherited) -> _Gap:
    display = style.get("display", "")
    gap = _GAPS.get(tag) or _DISPLAYS.get(display, _Gap.NONE)
    if display == "inline" and tag == "div":  # filings wrap each change of font in one
        gap = _Gap.APART
    if not gap and outer.in_flex:
        return _Gap.SPACE
    return gap or (_Gap.APART if is_spaced(style) else _Gap.NONE)


def _inherit(tag: str, attributes: _Attributes, style: Style, outer: _Inherited) -> _Inherited:
    role = _ROLES.get(tag) or _DISPLAY_ROLES.get(style.get("display", ""), "")
    is_in_place = role == "table" or role == {"table": "row", "row": "cell"}.get(outer.role)
    visibility = None if tag in ("html", "body") else style.get("visibility")
    return _Inherited(
        is_verbatim=outer.is_verbatim or tag in ("pre", "textarea"),
        role=role if is_in_place else outer.role,
        starts_part=is_in_place,
        in_flex=style.get("display", "").endswith(("flex", "grid")),
        is_invisible=visibility in ("hidden", "collapse") if visibility else outer.is_invisible,
        look=outer.look if outer.look == Look.STRUCK else look_of(tag, style) or outer.look,
        font=style.get("font-family") or attributes.get("face") or outer.font,
    )


def _own_text(node: LexborNode, tag: str, attributes: _Attributes, inner: _Inherited) -> str | None:
    """What an element shows in place of its children, if it does."""
    if tag == "input":
        kind = (attributes.get("type") or "").lower()
        if kind in ("checkbox", "radio"):
            return TICKED if "checked" in attributes else UNTICKED
        return "" if kind in ("hidden", "password", "file") else attributes.get("value") or ""
    if tag == "select":
        chosen = node.css("option[selected]")
        if "multiple" not in attributes:
            chosen = chosen[-1:] or node.css("option")[:1]
        return ", ".join(" ".join(option.text().split()) for option in chosen)
    if tag == "math":
        return f"{APART}{_formula(node)}{APART}"
    if tag == "a" and "#" in (attributes.get("href") or ""):
        roles = f"{attributes.get('role')} {attributes.get('epub:type')} {attributes.get('class')}"
        is_note = inner.look == Look.RAISED or "note" in roles or node.css_first("sup")
        if is_note and _NOTE_MARK.fullmatch(mark := node.text().strip()):
            return f"[{mark}]"
    return None


def _formula(node: LexborNode) -> str:
    children = [_formula(child) for child in node.iter() if child.is_element_node]
    return mathml_formula(node.tag or "", children or [node.text().strip()])


def _integer(node: LexborNode, name: str, default: int) -> int:
    digits = re.match(r"\s*-?\d{1,9}", node.attributes.get(name) or "")
    return int(digits[0]) if digits else default


def _labels(ordered: LexborNode, style: Style, sheets: StyleSheets) -> dict[int, str]:
    items = [
        (each, sheets.of(each, each.attributes.get("style")))
        for each in ordered.iter()
        if each.tag == "li"
    ]
    items = [(item, own) for item, own in items if _is_shown("li", item.attributes, own)]
    step = -1 if "reversed" in ordered.attributes else 1
    number, labels = _integer(ordered, "start", len(items) if step < 0 else 1) - step, {}
    for item, own in items:
        number = _integer(item, "value", number + step)
        letter = item.attributes.get("type") or ordered.attributes.get("type") or ""
        kind = own.get("list-style") or style.get("list-style") or _LIST_TYPES.get(letter, "")
        if not _UNNUMBERED.search(kind):
            labels[item.mem_id] = f"{numeral(number, re.sub(r'(in|out)side| ', '', kind))}."
    return labels


def _runs(text: str, outer: _Inherited) -> Iterator[str | _Gap]:
    if outer.is_invisible:
        yield _Gap.SPACE
        return
    if outer.is_verbatim:
        yield marked(text.replace("\f", "\n"), outer.look)
        return
    text = _WHITE.sub(" ", text)
    if text.startswith(" "):
        yield _Gap.SPACE
    yield marked(shown(text.strip(" "), outer.font), outer.look)
    if text.endswith(" "):
        yield _Gap.SPACE
