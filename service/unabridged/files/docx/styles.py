"""Word's formatting, as a run or a paragraph inherits it from its styles."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from unabridged.files.archive import attribute, is_on, local_name, setting
from unabridged.files.typography import Look

Properties = dict[str, Element]

_TELLING = {"vanish", "strike", "dstrike", "vertAlign", "position", "rFonts"}
_MIN_SHIFT = 5  # half points; less only lines text up with a picture or a formula


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._runs: dict[str | None, Properties] = {}

    def lineage(self, id: str | None) -> Iterator[Element]:
        """A style, then those that it is based on."""
        seen = set()
        while id in self._styles and id not in seen:
            seen.add(id)
            yield self._styles[id]
            id = setting(self._styles[id], "basedOn")

    def of_run(self, direct: Element | None, paragraph_style: str | None) -> Properties:
        inherited = self._of_style(paragraph_style)
        if direct is None:
            return inherited
        return inherited | self._of_style(setting(direct, "rStyle")) | _telling(direct)

    def _of_style(self, id: str | None) -> Properties:
        if id not in self._runs:
            self._runs[id] = {}
            for style in self.lineage(id):
                self._runs[id] = _telling(style.find("{*}rPr")) | self._runs[id]
        return self._runs[id]


def look_of(properties: Properties) -> Look:
    if is_on(properties.get("vanish")):
        return Look.HIDDEN
    if is_on(properties.get("strike")) or is_on(properties.get("dstrike")):
        return Look.STRUCK
    alignment = attribute(properties.get("vertAlign"))
    position = attribute(properties.get("position")) or "0"
    shift = float(position[:-2]) * 2 if position.endswith("pt") else float(position)
    if alignment == "superscript" or shift >= _MIN_SHIFT:
        return Look.RAISED
    return Look.LOWERED if alignment == "subscript" else Look.PLAIN


def font_of(properties: Properties) -> str | None:
    fonts = properties.get("rFonts")
    return attribute(fonts, "ascii") or attribute(fonts, "hAnsi")


def _telling(parent: Element | None) -> Properties:
    children = () if parent is None else parent
    return {name: child for child in children if (name := local_name(child)) in _TELLING}
