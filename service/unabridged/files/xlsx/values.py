"""What a cell shows of its stored value. anydoc knows Excel's formats, so it is asked."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, quoteattr

from unabridged.files.archive import is_on
from unabridged.files.office.packages import packed
from unabridged.files.office.reader import convert

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINK_KINDS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_EDGE = "<c><v>0</v></c>"  # anydoc drops the empty cells at a row's ends


class Value(NamedTuple):
    style: str
    kind: str
    stored: str


class Formats:
    def __init__(self, styles: Element | None, is_1904: bool) -> None:
        styles = Element("none") if styles is None else styles
        fonts, cells = styles.findall("{*}fonts/{*}font"), styles.findall("{*}cellXfs/{*}xf")
        self.struck = {
            str(number)
            for number, cell in enumerate(cells)
            if (font := int(cell.get("fontId", 0))) < len(fonts)
            and is_on(fonts[font].find("{*}strike"))
        }
        codes = "".join(
            _element("numFmt", each, "numFmtId", "formatCode")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        )
        uses = "".join(_element("xf", each, "numFmtId") for each in cells)
        self._parts = {
            "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": _link("worksheet", "sheet.xml"),
            "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINK_KINDS}">'
            f'<workbookPr date1904="{is_1904:d}"/>'
            '<sheets><sheet name="a" r:id="a"/></sheets></workbook>',
            "xl/styles.xml": f"<styleSheet {_MAIN}><numFmts>{codes}</numFmts>"
            f"<cellXfs>{uses}</cellXfs></styleSheet>",
        }

    def shown(self, values: Sequence[Value]) -> dict[Value, str]:
        """Each on one line, unless it shows nothing. They are read as a workbook of one row."""
        if not (distinct := list(dict.fromkeys(values))):
            return {}
        openings = {
            (style, kind): f"<c s={quoteattr(style)} t={quoteattr(kind)}><v>"
            for style, kind in {value[:2] for value in distinct}
        }
        cells = "".join(f"{openings[x[:2]]}{escape(x.stored)}</v></c>" for x in distinct)
        row = f"<row>{_EDGE}{cells}{_EDGE}</row>".replace("\r", "&#13;")
        sheet = f"<worksheet {_MAIN}><sheetData>{row}</sheetData></worksheet>"
        [block] = convert(packed(self._parts | {"xl/sheet.xml": sheet}), "xlsx").blocks
        assert block.table
        return {
            value: " ".join("".join(each.text or "" for each in blocks[0].content or ()).split())
            for value, slot in zip(distinct, block.table.grid[0][1:-1], strict=True)
            if (cell := slot.cell) and (blocks := cell.blocks)
        }


def _element(name: str, source: Element, *kept: str) -> str:
    attributes = (f"{key}={quoteattr(value)}" for key, value in source.items() if key in kept)
    return f"<{name} {' '.join(attributes)}/>"


def _link(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="a" Type="{_LINK_KINDS}/{kind}" Target="{target}"/></Relationships>'
    )
