"""The numbers that Word puts before paragraphs. A file stores only the rules for them."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from unabridged.files.archive import attribute, is_on, setting
from unabridged.files.docx.styles import Styles
from unabridged.files.numerals import numeral
from unabridged.files.symbols import shown, without_private


class Numbering:
    """Counts paragraphs, so it must be asked about each one once, in order."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        root = Element("") if root is None else root
        self._styles = styles
        self._lists = {attribute(each, "numId"): each for each in root.iterfind("{*}num")}
        self._schemes = {
            attribute(each, "abstractNumId"): each for each in root.iterfind("{*}abstractNum")
        }
        self._rules: dict[str, tuple[Element, dict[int, Element], dict[int, int]]] = {}
        # Lists of one scheme go on from each other's counts, unless they say to start again.
        self._counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def label(self, properties: Element | None) -> str:
        styles = list(self._styles.lineage(setting(properties, "pStyle")))
        sources = [properties, *(style.find("{*}pPr") for style in styles)]
        numbers = [each.find("{*}numPr") for each in sources if each is not None]
        id = next(filter(None, (setting(each, "numId") for each in numbers)), None)
        if not id or id not in self._lists:
            return ""
        scheme, levels, restarts = self._rules.get(id) or self._load(id)
        names = [attribute(style, "styleId") for style in styles]
        linked = (n for name in names for n in levels if setting(levels[n], "pStyle") == name)
        stated = next(filter(None, (setting(each, "ilvl") for each in numbers)), None)
        depth = int(stated) if stated else next(linked, 0)
        if depth not in levels:
            return ""

        def start(n: int) -> int:
            return restarts.get(n, int(setting(levels.get(n), "start") or 0))

        counts = self._counts[scheme]
        for n in range(depth + 1):
            if n in restarts and (id, n) not in self._begun:
                self._begun.add((id, n))
                counts.pop(n, None)
            counts[n] = counts[n] + (n == depth) if n in counts else start(n)
        for n in [n for n in counts if n > depth]:
            if depth < int(setting(levels.get(n), "lvlRestart") or n):
                del counts[n]
        return _spell(levels, depth, counts)

    def _load(self, id: str) -> tuple[Element, dict[int, Element], dict[int, int]]:
        scheme = self._schemes.get(setting(self._lists[id], "abstractNumId"), Element(""))
        if link := setting(scheme, "numStyleLink"):
            named = (each for each in self._schemes.values() if setting(each, "styleLink") == link)
            scheme = next(named, scheme)
        levels = {int(attribute(each, "ilvl") or 0): each for each in scheme.iterfind("{*}lvl")}
        restarts = {}
        for override in self._lists[id].iterfind("{*}lvlOverride"):
            depth = int(attribute(override, "ilvl") or 0)
            if (level := override.find("{*}lvl")) is not None:
                levels[depth] = level
            if start := setting(override, "startOverride"):
                restarts[depth] = int(start)
        self._rules[id] = scheme, {n: levels[n] for n in levels if 0 <= n < 9}, restarts
        return self._rules[id]


def _spell(levels: dict[int, Element], depth: int, counts: dict[int, int]) -> str:
    level = levels[depth]
    pattern = setting(level, "lvlText") or ""
    if setting(level, "numFmt") == "bullet":
        return without_private(shown(pattern, attribute(level.find(".//{*}rFonts"), "ascii")))

    def number(place: re.Match[str]) -> str:
        n = int(place[1]) - 1
        style = attribute(levels.get(n, level).find(".//{*}numFmt")) or "decimal"
        is_legal = is_on(level.find("{*}isLgl")) and style != "decimalZero"
        return numeral(counts[n], "decimal" if is_legal else style) if n in counts else ""

    return re.sub(r"%(\d)", number, pattern)
