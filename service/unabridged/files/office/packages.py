"""PPTX, XLSX and OpenDocument files with their looks marked, packed again for anydoc."""

import io
import re
import zipfile
from collections import Counter
from typing import Any

from lxml import etree

from unabridged.files.archive import ENCRYPTED, Archive, attribute, is_on, setting
from unabridged.files.caveats import Caveat, unread
from unabridged.files.office.opendocument import mark_opendocument
from unabridged.files.office.overlay import HIDDEN_CELLS
from unabridged.files.symbols import shown
from unabridged.files.typography import STRUCK_CAVEAT, Look, marked
from unabridged_client.errors import InputError

_PARSER = etree.XMLParser(
    resolve_entities=False, no_network=True, huge_tree=True, remove_comments=True, remove_pis=True
)
_SLIDE = re.compile(r"ppt/(slides|notesSlides)/[^/]+\.xml")
_SHEET = re.compile(r"xl/(worksheets/[^/]+|sharedStrings|workbook)\.xml")
_UNREAD = re.compile(r"(?:ppt|xl)/(chart|embedding|comment|diagram)s?/?[\w-]*\.\w+$")
_UNREAD_KINDS = {"chart": "charts", "embedding": "embedded files", "comment": "comments"}
_UNREAD_KINDS |= {"diagram": "SmartArt diagrams"}
_SCRIPTS = {"superscript": Look.RAISED, "subscript": Look.LOWERED}
_NO_VALUE = unread("Some formulas have no stored value. Open the workbook and save it again.")


def mark_package(archive: Archive) -> tuple[bytes, list[Caveat]]:
    parts = {name: archive.read(name) for name in archive.names}
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        raise InputError(ENCRYPTED)

    def parsed(name: str) -> Any:
        return etree.fromstring(parts.get(name, b"<none/>"), _PARSER)

    styles = parsed("xl/styles.xml")
    fonts = styles.findall("{*}fonts/{*}font")
    cell_fonts = {
        str(n): fonts[index]
        for n, format in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (index := int(format.get("fontId", 0))) < len(fonts)
    }
    caveats: list[Caveat] = []
    for name in parts:
        if not (name == "content.xml" or _SLIDE.fullmatch(name) or _SHEET.fullmatch(name)):
            continue
        root = parsed(name)
        if name == "content.xml":
            caveats += mark_opendocument(root, parsed)
        elif _SLIDE.fullmatch(name):
            _mark_slide(root)
        else:
            caveats += _mark_cells(root, cell_fonts)
        parts[name] = etree.tostring(root, encoding="utf-8")

    counts = Counter(found[1] for found in map(_UNREAD.match, parts) if found)
    if skipped := ", ".join(_UNREAD_KINDS[kind] for kind in counts):
        caveats.append(unread(f"Parts of the file may not have been read: {skipped}."))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as file:
        for name, data in parts.items():
            file.writestr(name, data)
    return packed.getvalue(), caveats


def _mark_slide(root: Any) -> None:
    for name in root.xpath("//*[local-name()='cNvPr'][@hidden='1' or @hidden='true']"):
        shape = name.getparent().getparent()
        shape.getparent().remove(shape)
    for run in root.iterfind(".//{*}r"):
        options, text = run.find("{*}rPr"), run.find("{*}t")
        if options is None or text is None or not text.text:
            continue
        shift = float(options.get("baseline", "0").rstrip("%"))
        look = Look.RAISED if shift > 0 else Look.LOWERED if shift else Look.PLAIN
        look = look if options.get("strike", "noStrike") == "noStrike" else Look.STRUCK
        # The symbol font is for private codes only.
        is_private = any("\uf000" <= char <= "\uf0ff" for char in text.text)
        letters = shown(text.text, attribute(options.find("{*}latin"), "typeface"))
        if is_private:
            font = attribute(options.find("{*}sym"), "typeface")
            letters = "".join(shown(c, font) if c >= "\uf000" else c for c in letters)
        text.text = marked(letters, look)


def _mark_cells(root: Any, cell_fonts: dict[str, Any]) -> list[Caveat]:
    caveats = set()
    for run in root.iterfind(".//{*}r"):
        font, text = run.find("{*}rPr"), run.find("{*}t")
        if font is not None and text is not None:
            look = _SCRIPTS.get(setting(font, "vertAlign") or "", Look.PLAIN)
            look = Look.STRUCK if is_on(font.find("{*}strike")) else look
            text.text = marked(shown(text.text or "", setting(font, "rFont")), look)
    struck = {style for style, font in cell_fonts.items() if is_on(font.find("{*}strike"))}
    for cell in root.iterfind(".//{*}c"):
        value = cell.findtext("{*}v")
        if not value and cell.find("{*}f") is not None and cell.get("t") != "str":
            caveats.add(_NO_VALUE)
        if cell.get("s") in struck and len(cell) and cell.find(".//{*}r") is None:
            caveats.add(STRUCK_CAVEAT)
            cell[:], cell.attrib["t"] = [], "n"
    for each in root.iter("{*}sheet", "{*}row", "{*}col"):
        if each.get("hidden") in ("1", "true") or each.get("state", "visible") != "visible":
            caveats.add(HIDDEN_CELLS)
    return sorted(caveats, key=str)
