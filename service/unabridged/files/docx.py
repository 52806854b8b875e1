"""A Word document: its body with tables and text boxes, then notes, comments, headers, footers.

Tracked changes are read as if accepted.
"""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from unabridged.files.content import Content
from unabridged.files.limits import Limits
from unabridged_model.errors import InputError

_OTHER_PARTS = ("footnotes", "endnotes", "comments", "header", "footer")
_UNREAD_PARTS = {
    "aFChunk": "inserted files",
    "chart": "charts",
    "diagramData": "SmartArt diagrams",
    "oleObject": "embedded objects",
    "package": "embedded files",
}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tab stops, deleted text, the second copy of a text box, and a reading aid above East Asian text.
_SKIPPED = {"pPr", "del", "moveFrom", "Fallback", "rt"}
_LARGE_PICTURE = 40 * 914_400**2  # 40 square inches, in Word's units: it may be a scanned page

_OTHER_ZIPS = {
    "xl/workbook.xml": "an Excel workbook. Save it as CSV or PDF",
    "ppt/presentation.xml": "a PowerPoint presentation. Save it as PDF",
    "META-INF/container.xml": "an EPUB book. Convert it to PDF or text",
    "content.xml": "an OpenDocument file. Save it as DOCX or PDF",
}
_ENCRYPTED = "The file is encrypted. Save a copy without its password."


def read_docx(data: bytes, limits: Limits) -> Content:
    if not data.startswith(b"PK"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(_ENCRYPTED)
        raise InputError(
            "The file is in an older Office format, such as .doc or .msg. Save it as DOCX or PDF."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read(_Package(archive, limits))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ParseError) as error:
        raise InputError(
            f"The DOCX or zip file is damaged or cut short ({error}). Save or download it again."
        ) from None


class _Package:
    """The XML parts of a zip file, all of which count towards one limit."""

    def __init__(self, archive: zipfile.ZipFile, limits: Limits) -> None:
        self.names = set(archive.namelist())
        self._archive = archive
        self._limits = limits
        self._size = 0

    def part(self, name: str) -> Element:
        entry = self._archive.getinfo(name)
        if entry.flag_bits & 1:
            raise InputError(_ENCRYPTED)
        self._size += entry.file_size  # zipfile stops there, even if the entry holds more
        self._limits.check_size(self._size)
        with self._archive.open(entry) as file:
            return fromstring(file.read(entry.file_size))

    def links(self, name: str) -> list[tuple[str, str]]:
        """The kind and the name of each part that a part refers to."""
        folder, base = posixpath.split(name)
        index = posixpath.join(folder, "_rels", f"{base}.rels")
        return [
            (
                posixpath.basename(link.get("Type", "")),
                posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/"),
            )
            for link in (self.part(index) if index in self.names else ())
        ]


def _read(package: _Package) -> Content:
    for name, kind in _OTHER_ZIPS.items():
        if name in package.names:
            raise InputError(f"The file is {kind}.")
    main = dict(package.links("")).get("officeDocument")
    if not main:
        raise InputError("The file is a zip archive. Unpack it, and send its files one by one.")
    body, links = package.part(main), package.links(main)
    others = [name for wanted in _OTHER_PARTS for kind, name in sorted(links) if kind == wanted]
    texts = [_text(root).strip() for root in (body, *map(package.part, others))]
    kinds = [kind for kind, _ in links]
    if not texts[0] and "image" in kinds:
        raise InputError("The DOCX holds only pictures, which may be scans. Run OCR on it first.")

    counts = {name: kinds.count(kind) for kind, name in _UNREAD_PARTS.items()}
    counts["page-sized pictures"] = sum(map(_is_large_picture, body.iterfind(".//{*}drawing")))
    unread = ", ".join(f"{name} ({count})" for name, count in counts.items() if count)
    if not any(texts):
        raise InputError(f"The DOCX holds no text{f', only {unread}' if unread else ''}.")
    warnings = [f"Parts of the DOCX were not read: {unread}."] if unread else []
    return Content("\n\n".join(filter(None, dict.fromkeys(texts))), "docx", warnings=warnings)


def _text(parent: Element) -> str:
    return "".join(_pieces(parent))


def _pieces(parent: Element) -> Iterator[str]:
    for element in parent:
        name = element.tag.rpartition("}")[2]  # transitional and strict files differ in namespace
        if name == "t":
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "p":
            yield f"{_text(element)}\n"
        elif name == "txbxContent":
            yield f"\n{_text(element)}"
        elif name == "tc":
            yield " ".join(_text(element).split()) + "\t"
        elif name == "tr":
            yield _text(element).rstrip("\t") + "\n"
        elif name not in _SKIPPED:
            yield from _pieces(element)


def _is_large_picture(drawing: Element) -> bool:
    extent = drawing.find(".//{*}extent")
    if extent is None or drawing.find(".//{*}blip") is None:
        return False
    return int(extent.get("cx", 0)) * int(extent.get("cy", 0)) > _LARGE_PICTURE
