"""The text of a Word document's parts, with its looks marked."""

import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from unabridged.files.archive import attribute, is_on, local_name, setting
from unabridged.files.docx.numbering import Numbering
from unabridged.files.docx.styles import Styles, font_of, look_of
from unabridged.files.formulas import WORD_STRUCTURES, word_formula
from unabridged.files.numerals import numeral
from unabridged.files.symbols import TICKED, UNTICKED, shown
from unabridged.files.tables.cells import Cell
from unabridged.files.tables.writing import table_text
from unabridged.files.typography import APART, Look, fraction, marked, resolve

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Settings, deleted text, the second copy of a text box, and a reading aid above East Asian text.
_SKIPPED = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt"}
_NOTE_STYLES = {"footnote": "decimal", "endnote": "lowerRoman"}
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL\s+(\d+|0x[\da-f]+)(?:.*\\f\s*"([^"]+)")?', re.IGNORECASE)
_FRACTION_FIELD = re.compile(r"\s*EQ\s+\\f\s*\(([^,;]*)[,;](.*)\)", re.IGNORECASE)


class Walk:
    """Give it the body first, which decides the numbers of the notes."""

    def __init__(
        self,
        styles: Styles,
        numbering: Numbering,
        section: Element | None,
        read_picture: Callable[[Element], str],
    ) -> None:
        self._styles = styles
        self._numbering = numbering
        self._section = Element("") if section is None else section
        self._read_picture = read_picture
        self._notes: dict[str, dict[str | None, str]] = {kind: {} for kind in _NOTE_STYLES}
        self._dropped_notes: set[tuple[str, str | None]] = set()
        self._paragraph_style: str | None = None
        self._instruction = ""

    def text(self, parent: Element) -> str:
        return "".join(self._pieces(parent))

    def _pieces(self, parent: Element) -> Iterator[str]:
        for element in parent:
            name = local_name(element)
            if name == "r":
                yield from self._run(element)
            elif name == "p":
                yield self._paragraph(element)
            elif name == "t":
                yield element.text or ""
            elif name == "txbxContent":
                yield f"\n{self.text(element)}"
            elif name == "tbl":
                yield table_text(self._rows(element)) + "\n"
            elif name in WORD_STRUCTURES:
                yield word_formula(element, self.text)
            elif name == "oMath":
                yield f"{APART}{self.text(element)}{APART}"
            elif name == "fldSimple":
                yield self.text(element) or _field(attribute(element, "instr") or "")
            elif name in self._notes:
                id = attribute(element, "id")
                if (name, id) not in self._dropped_notes:
                    mark = self._notes[name].get(id)
                    yield f"{mark} {self.text(element).lstrip()}" if mark else self.text(element)
            elif name not in _SKIPPED:
                yield from self._pieces(element)

    def _rows(self, table: Element) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        tops: dict[int, tuple[list[Cell], int]] = {}  # where each column's latest cell is
        for row in _parts(table, "tr"):
            if row.find("{*}trPr/{*}del") is not None:
                continue
            rows.append(cells := list[Cell]())
            right = int(setting(row.find("{*}trPr"), "gridBefore") or 0)
            for cell in _parts(row, "tc"):
                options, text = cell.find("{*}tcPr"), self.text(cell)
                left, right = right, right + max(int(setting(options, "gridSpan") or 1), 1)
                is_empty = not resolve(text).strip()
                if is_empty and left in tops and _continues(cell, "vMerge"):
                    above, n = tops[left]
                    above[n] = above[n]._replace(height=above[n].height + 1)
                elif is_empty and cells and _continues(cell, "hMerge"):
                    cells[-1] = cells[-1]._replace(right=right)
                else:
                    tops[left] = cells, len(cells)
                    cells.append(Cell(text, left, right))
        return rows

    def _paragraph(self, paragraph: Element) -> str:
        properties = paragraph.find("{*}pPr")
        outer, self._paragraph_style = self._paragraph_style, setting(properties, "pStyle")
        mark = None if properties is None else properties.find("{*}rPr")
        is_deleted = mark is not None and any(local_name(e) in ("del", "moveFrom") for e in mark)
        is_hidden = look_of(self._styles.of_run(mark, self._paragraph_style)) == Look.HIDDEN
        text = self.text(paragraph)
        self._paragraph_style = outer
        is_empty = not resolve(text).strip()
        if is_empty and (is_deleted or is_hidden):
            return ""
        is_break = is_empty and properties is not None and properties.find("{*}sectPr") is not None
        label = "" if is_break else self._numbering.label(properties).strip()
        return f"{label} {text}\n" if label and not is_empty else f"{text}\n"

    def _run(self, run: Element) -> Iterator[str]:
        properties = self._styles.of_run(run.find("{*}rPr"), self._paragraph_style)
        look, font = look_of(properties), font_of(properties)
        is_dropped = look in (Look.HIDDEN, Look.STRUCK)
        for element in run:
            name = local_name(element)
            if name == "t":
                yield marked(shown(element.text or "", font), look)
            elif name in _CHARACTERS:
                is_marked = look == Look.HIDDEN or name == "noBreakHyphen"
                yield marked(_CHARACTERS[name], look if is_marked else Look.PLAIN)
            elif name == "sym":
                code = int(attribute(element, "char") or "20", 16)
                yield marked(shown(chr(code), attribute(element, "font")), look)
            elif name in ("footnoteReference", "endnoteReference"):
                yield self._note(name.removesuffix("Reference"), element, is_dropped)
            elif name == "instrText":
                self._instruction += element.text or ""
            elif name == "fldChar":
                is_last = attribute(element, "fldCharType") == "end"  # so no result was stored
                text = _field(self._instruction) if is_last else _form_value(element)
                self._instruction = ""
                yield marked(text, look)
            elif name not in _SKIPPED and not is_dropped:
                yield f"{APART}{self._read_picture(element)}" if len(element) else ""
                yield from self._pieces(element)

    def _note(self, kind: str, reference: Element, is_dropped: bool) -> str:
        id, marks = attribute(reference, "id"), self._notes[kind]
        if is_dropped:
            self._dropped_notes.add((kind, id))
        if is_dropped or attribute(reference, "customMarkFollows") in ("1", "true", "on"):
            return ""
        options = self._section.find(f"{{*}}{kind}Pr")
        number = int(setting(options, "numStart") or 1) + len(marks)
        style = setting(options, "numFmt") or _NOTE_STYLES[kind]
        return marks.setdefault(id, f"[{numeral(number, style)}]")


def _parts(parent: Element, name: str) -> Iterator[Element]:
    """A table's rows or a row's cells, which a content control may wrap."""
    for child in parent:
        if local_name(child) == name:
            yield child
        elif local_name(child) not in _SKIPPED:
            yield from _parts(child, name)


def _continues(cell: Element, merge: str) -> bool:
    found = cell.find(f"{{*}}tcPr/{{*}}{merge}")
    return found is not None and attribute(found) != "restart"


def _form_value(field: Element) -> str:
    """What a tick box or a drop-down list shows. A text field's value is ordinary text."""
    if (box := field.find(".//{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return TICKED if is_on(box.find("{*}default") if state is None else state) else UNTICKED
    if (choices := field.find(".//{*}ddList")) is not None:
        index = int(setting(choices, "result") or setting(choices, "default") or 0)
        entries = choices.findall("{*}listEntry")[index : index + 1]
        return "".join(attribute(entry) or "" for entry in entries)
    return ""


def _field(instruction: str) -> str:
    if symbol := _SYMBOL_FIELD.match(instruction):
        return shown(chr(int(symbol[1], 16 if "x" in symbol[1].lower() else 10)), symbol[2])
    parts = _FRACTION_FIELD.match(instruction)
    return fraction(parts[1], parts[2]) if parts else ""
