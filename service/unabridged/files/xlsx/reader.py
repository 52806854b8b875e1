"""An XLSX workbook. Its sheets are streamed, since their XML as a tree takes 100 times the text."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from lxml import etree

from unabridged.files.archive import Archive, attribute, is_on, local_name, setting
from unabridged.files.budget import Budget
from unabridged.files.caveats import Caveat, unread
from unabridged.files.content import Content, listing
from unabridged.files.embedded import holds_text, skipped_pictures
from unabridged.files.office.overlay import HIDDEN_CELLS
from unabridged.files.office.packages import XML_OPTIONS, unread_parts
from unabridged.files.office.reader import content_of
from unabridged.files.symbols import shown, without_private
from unabridged.files.tables.grid import grid_lines
from unabridged.files.tables.writing import one_line
from unabridged.files.typography import STRUCK_CAVEAT, Look, marked, struck_caveats
from unabridged.files.xlsx.boxes import tick_boxes
from unabridged.files.xlsx.grid import Grid, Place, place_of
from unabridged.files.xlsx.values import Formats, Value

BATCH = 10_000  # cells that are formatted at once; they must fit in one row

_TRUE = ("1", "true")
_SCRIPTS = {"superscript": Look.RAISED, "subscript": Look.LOWERED}
_NO_VALUE = unread("Some formulas have no stored value. Open the workbook and save it again.")


def read_xlsx(archive: Archive, main: str, budget: Budget) -> Content:
    book, links = archive.part(main), archive.links(main)
    known = {name.lower(): name for name in archive.names}

    def part(name: str) -> str | None:
        return name if name in archive.names else known.get(unquote(name).lower())

    def sibling(kind: str) -> str | None:
        return part(dict(links.values()).get(kind, f"xl/{kind}.xml"))

    styles, strings = sibling("styles"), sibling("sharedStrings")
    is_1904 = attribute(book.find("{*}workbookPr"), "date1904") in _TRUE
    formats = Formats(archive.part(styles) if styles else None, is_1904)
    shared = list(map(_rich_text, _stream(archive, strings, "si"))) if strings else []

    sheets = book.findall("{*}sheets/{*}sheet")
    visible = [each for each in sheets if each.get("state", "visible") == "visible"]
    found = {main: {HIDDEN_CELLS} if len(visible) < len(sheets) else set[Caveat]()}  # by part
    texts, missing, size = list[str](), list[str](), 0
    for each in sheets:
        if not (name := part(links.get(attribute(each, "id") or "", ("", ""))[1])):
            missing.append(each.get("name", ""))
            continue
        sheet = _Sheet(formats, shared, budget)
        sheet.read(archive, name)
        found[name], lines = sheet.caveats, []
        for line in grid_lines(sheet.grid) if each in visible else ():
            budget.limits.check_size(size := size + len(line))
            lines.append(line)
        texts += [each.get("name", "")] * bool(lines and visible[1:]) + ["\n".join(lines)]

    caveats = [each for name in archive.names for each in sorted(found.get(name, ()), key=str)]
    caveats += [unread(f"Sheets are missing from the file: {listing(missing)}.")] * bool(missing)
    pictures = [archive.read(name) for name in archive.names if name.startswith("xl/media/")]
    caveats += unread_parts(archive.names)
    caveats += skipped_pictures(sum(holds_text(data, None) for data in pictures))
    return content_of(without_private("\n\n".join(filter(None, texts))), "xlsx", caveats)


class _Sheet:
    def __init__(self, formats: Formats, shared: list[str], budget: Budget) -> None:
        self.grid = Grid()
        self.caveats: set[Caveat] = set()
        self._formats = formats
        self._shared = shared
        self._limits = budget.limits
        self._waiting: list[tuple[Place, Value]] = []
        self._size = 0  # of the cells' text. One shared string may fill any number of them.

    def read(self, archive: Archive, name: str) -> None:
        row = -1
        for each in _stream(archive, name, "row", "col", "mergeCell", "hyperlink"):
            if is_hidden := each.get("hidden") in _TRUE:
                self.caveats.add(HIDDEN_CELLS)
            match local_name(each):
                case "row":
                    row = _number(each.get("r"), row + 2) - 1
                    self.grid.hidden_rows.update([row] * is_hidden)
                    self._read_row(each, row)
                case "col" if is_hidden:
                    self.grid.hide_columns(_number(each.get("min")), _number(each.get("max")))
                case "mergeCell":
                    self.grid.merge(each.get("ref", ""))
        self._flush()
        for place, text in tick_boxes(archive, name):
            self.grid.extend(place, text)
        self.grid.close()

    def _read_row(self, cells: Any, row: int) -> None:
        column = -1
        for cell in cells.iterchildren("{*}c"):
            reference = cell.get("r")
            if not (place := (row, column + 1) if reference is None else place_of(reference)):
                continue
            column = place[1]
            if len(cell) and (value := self._value(cell)):
                self._waiting.append((place, value))
                self._limits.check_size(size := self._size + len(value.stored))
                self._size = size
                if len(self._waiting) >= BATCH:
                    self._flush()

    def _value(self, cell: Any) -> Value | None:
        parts = {local_name(child): child for child in cell}
        style, kind = cell.get("s", "0"), cell.get("t", "n")
        stored = (parts["v"].text or "") if "v" in parts else ""
        if not stored and "f" in parts and kind != "str":
            self.caveats.add(_NO_VALUE)
        if cell.get("s") in self._formats.struck and cell.find(".//{*}r") is None:
            self.caveats.add(STRUCK_CAVEAT)
            return None
        if kind == "inlineStr":
            return Value(style, "str", _rich_text(parts["is"]) if "is" in parts else "")
        if kind == "s":
            index = _number(stored, len(self._shared))
            return Value(style, "str", self._shared[index]) if index < len(self._shared) else None
        return Value(style, kind, stored)

    def _flush(self) -> None:
        texts = self._formats.shown([value for _, value in self._waiting])
        self.caveats.update(struck_caveats("".join(texts.values())))
        texts = {value: one_line(text) for value, text in texts.items()}
        self.grid.add((place, texts[value]) for place, value in self._waiting if value in texts)
        self._waiting.clear()


def _stream(archive: Archive, name: str, *tags: str) -> Iterator[Any]:
    """Each such element of a part, which is dropped before the next is read."""
    with archive.open(name) as file:
        for _, element in etree.iterparse(file, tag=[f"{{*}}{x}" for x in tags], **XML_OPTIONS):
            yield element
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


def _rich_text(item: Any) -> str:
    """With its runs' looks marked, and without its phonetic guides."""
    texts = []
    for child in item.iterchildren("{*}t", "{*}r"):
        text = (child.text if local_name(child) == "t" else child.findtext("{*}t")) or ""
        if len(child) and (font := child.find("{*}rPr")) is not None:
            look = _SCRIPTS.get(setting(font, "vertAlign") or "", Look.PLAIN)
            look = Look.STRUCK if is_on(font.find("{*}strike")) else look
            text = marked(shown(text, setting(font, "rFont")), look)
        texts.append(text)
    return "".join(texts)


def _number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.strip().isdecimal() else default
