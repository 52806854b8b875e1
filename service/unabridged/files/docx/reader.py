"""A Word document: its body with tables and text boxes, then notes, comments, headers, footers.

Tracked changes are read as if accepted.
"""

import re
from xml.etree.ElementTree import Element

from unabridged.files.archive import Archive, attribute
from unabridged.files.budget import Budget
from unabridged.files.caveats import unread
from unabridged.files.content import Content
from unabridged.files.docx.numbering import Numbering
from unabridged.files.docx.styles import Styles
from unabridged.files.docx.walk import Walk
from unabridged.files.embedded import EmbeddedPictures
from unabridged.files.lettering import PAGE_SIZED, Size
from unabridged.files.symbols import without_private
from unabridged.files.typography import resolve, struck_caveats, trimmed
from unabridged_client.errors import InputError

_OTHER_PARTS = ("footnotes", "endnotes", "comments", "header", "footer")
_UNREAD_PARTS = {
    "aFChunk": "inserted files",
    "chart": "charts",
    "diagramData": "SmartArt diagrams",
    "oleObject": "embedded objects",
    "package": "embedded files",
}
_NUMBER_FIELD = re.compile(r"\b(AUTONUM|LISTNUM)", re.IGNORECASE)
_POINT = 12_700  # in Word's units


def read_docx(archive: Archive, main: str, budget: Budget) -> Content:
    body, links = archive.part(main), archive.links(main)
    kinds = [kind for kind, _ in links.values()]
    has_words = any((each.text or "").strip() for each in body.iterfind(".//{*}t"))
    pictures = EmbeddedPictures(budget)

    def parts(wanted: str) -> list[Element]:
        names = sorted(name for kind, name in links.values() if kind == wanted)
        return [archive.part(name) for name in names if name in archive.names]

    def read_picture(shape: Element) -> str:
        id = attribute(shape.find(".//{*}blip"), "embed")
        id = id or attribute(shape.find(".//{*}imagedata"), "id")
        kind, name = links.get(id or "", ("", ""))
        if kind != "image" or name not in archive.names:
            return ""
        data, size = archive.read(name), _size(shape)
        if has_words and not (size and size[0] * size[1] > PAGE_SIZED):
            return pictures.beside_text(data, size)
        return pictures.read(data)

    styles = Styles(next(iter(parts("styles")), None))
    numbering = Numbering(next(iter(parts("numbering")), None), styles)
    walk = Walk(styles, numbering, body.find("{*}body/{*}sectPr"), read_picture)
    texts = [walk.text(body)]
    others = [part for kind in _OTHER_PARTS for part in parts(kind)]
    links = {}  # they are the body's; the other parts reuse their ids
    texts += map(walk.text, others)
    text = "\n\n".join(filter(None, dict.fromkeys(trimmed(resolve(each)) for each in texts)))
    text = without_private(text)

    counts = {name: kinds.count(kind) for kind, name in _UNREAD_PARTS.items()}
    counts["numbers made by fields"] = sum(
        bool(_NUMBER_FIELD.search(each.text or "")) for each in body.iterfind(".//{*}instrText")
    )
    skipped = ", ".join(f"{name} ({count})" for name, count in counts.items() if count)
    caveats = [*struck_caveats("".join(texts)), *pictures.caveats]
    if not text:
        only = f", only {skipped}" if skipped else ""
        raise InputError(" ".join([f"The DOCX holds no text{only}.", *(x.text for x in caveats)]))
    caveats += [unread(f"Parts of the DOCX were not read: {skipped}.")] * bool(skipped)
    return Content(text, "docx", caveats=caveats)


def _size(shape: Element) -> Size | None:
    if (extent := shape.find(".//{*}extent")) is None:
        return None
    return int(extent.get("cx", 0)) / _POINT, int(extent.get("cy", 0)) / _POINT
