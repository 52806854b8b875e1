"""The part of CSS that changes what a page says, from its own style sheets and attributes."""

import functools
import re
from collections import defaultdict

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from unabridged.files.typography import Look

Style = dict[str, str]

_DECLARATION = re.compile(
    r"(?:^|;)\s*(display|visibility|text-decoration|vertical-align|position|top|bottom|font-family"
    r"|font-size|font|list-style|float|margin|padding|content)(?:-line|-type|-left|-right)?\s*:([^;]*)"
)
_COMMENT = re.compile(r"/\*.*?(\*/|\Z)|<!--|-->", re.DOTALL)
_SCREEN = re.compile(  # a wide one
    r"\s*(@layer\b.*|(@media)?(\s|only|all|screen|and|\(\s*(min-width\s*:|width\s*>)[^)]*\))*+(,.*)?)"
)
_IMPORTANT = "!"  # before a property's name
_SMALL = re.compile(r"(x+-)?small(er)?|[1-8]\d(\.\d+)?%|0?\.[1-8]\d*r?em|\d(\.\d+)?p[tx]")
_INLINE = {"span", "font", "a", "small", "i", "b", "em", "strong", "u", "abbr", "cite", "ins"}
_SHIFT = re.compile(r"(-?)(\d*\.?\d+)(em|ex|pt|px|%)")
_MIN_SHIFTS = {"em": 0.2, "ex": 0.4, "pt": 2.5, "px": 3, "%": 20}
_LOOKS = {"sup": Look.RAISED, "sub": Look.LOWERED} | dict.fromkeys(
    ("del", "s", "strike"), Look.STRUCK
)


class StyleSheets:
    def __init__(self, page: LexborHTMLParser, linked: str) -> None:
        sheets = [
            node.text()
            for node in page.css("style")
            if _SCREEN.fullmatch(node.attributes.get("media") or "")
            and not (node.parent and node.parent.tag == "noscript")
        ]
        rules = _rules("\n".join([linked, *sheets]))
        self.has_counters = any("counter" in style.get("content", "") for _, style in rules)
        self._styles: defaultdict[int, Style] = defaultdict(dict)
        for selector, style in sorted(rules, key=lambda rule: _specificity(rule[0])):
            try:
                nodes = page.css(selector)
            except SelectolaxError:  # browsers pass over it too
                continue
            for node in nodes:
                self._styles[node.mem_id] |= style

    def of(self, node: LexborNode, inline: str | None) -> Style:
        style = self._styles.get(node.mem_id, {}) | _declarations(inline or "")
        return style | {name[1:]: style[name] for name in style if name[0] == _IMPORTANT}


def look_of(tag: str, style: Style) -> Look:
    decoration = style.get("text-decoration", "")
    if "line-through" in decoration:
        return Look.STRUCK
    if tag in _LOOKS:
        return Look.PLAIN if decoration == "none" and tag not in ("sup", "sub") else _LOOKS[tag]
    if tag not in _INLINE and style.get("display") != "inline":
        return Look.PLAIN
    alignment = style.get("vertical-align", "")
    shift = {"super": 1, "sub": -1}.get(alignment) or _direction(alignment)
    if alignment in ("top", "text-top") and _SMALL.fullmatch(style.get("font-size", "")):
        return Look.RAISED
    if not shift and style.get("position") == "relative":
        shift = _direction(style.get("bottom", "")) or -_direction(style.get("top", ""))
    return (Look.PLAIN, Look.RAISED, Look.LOWERED)[shift]


def is_spaced(style: Style) -> bool:
    """Whether an inline element stands apart from its neighbours."""
    room = style.get("margin", "") + style.get("padding", "")
    is_placed = "float" in style or style.get("position") in ("absolute", "fixed")
    return is_placed or "inline-" in style.get("display", "") or bool(re.search("[1-9]", room))


def _direction(length: str) -> int:
    shift = _SHIFT.match(length)
    if not shift or float(shift[2]) < _MIN_SHIFTS[shift[3]]:
        return 0
    return -1 if shift[1] else 1


@functools.lru_cache(4096)
def _declarations(block: str) -> Style:
    style: Style = {}
    for name, value in _DECLARATION.findall(block.lower()):
        value, is_important = value.replace("!important", "").strip(), "!important" in value
        if name == "font":
            name, value = "font-family", re.sub(r"^.*\d\S*\s+(?=\D)", "", value)
        style[name] = style.get(name, "") + value if name in ("margin", "padding") else value
        if is_important:
            style[_IMPORTANT + name] = style[name]
    return style


def _rules(sheet: str) -> list[tuple[str, Style]]:
    """Those that hold on a wide screen."""
    rules, heads, previous = [], [], ""
    for token in re.split("([{}])", _COMMENT.sub("", sheet)):
        if token == "{":
            heads.append(previous.rpartition(";")[2].strip())
        elif token == "}" and heads:
            head = heads.pop()
            if (style := _declarations(previous)) and all(map(_SCREEN.fullmatch, heads)):
                selectors = [head] if "(" in head else head.split(",")
                rules += [(each, style) for each in selectors if each and each[0] != "@"]
        previous = token
    return rules


def _specificity(selector: str) -> tuple[int, int, int]:
    tags = re.findall(r"(?:^|[\s>+~])[A-Za-z]", selector)
    return selector.count("#"), sum(map(selector.count, ".[:")), len(tags)
