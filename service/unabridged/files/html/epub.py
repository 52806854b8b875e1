"""An EPUB book: its pages in reading order, each with its style sheets."""

import posixpath
import re
from functools import partial
from urllib.parse import unquote

from unabridged.files.archive import Archive
from unabridged.files.caveats import Caveat, unread
from unabridged.files.content import Content, listing
from unabridged.files.html.reader import read_html
from unabridged.files.typography import trimmed
from unabridged_client.errors import InputError

_ENCRYPTION = "META-INF/encryption.xml"
_STYLE_SHEET = re.compile(rb"""href\s*=\s*["']([^"'<>]+\.css)["']""")


def read_epub(archive: Archive) -> Content:
    index = archive.part("META-INF/container.xml").findall(".//{*}rootfile")[0].get("full-path", "")
    book = archive.part(index)
    items = {item.get("id"): item.get("href", "") for item in book.iterfind(".//{*}item")}
    names = [
        _path(index, items.get(each.get("idref"), "")) for each in book.iterfind(".//{*}itemref")
    ]
    if _ENCRYPTION in archive.names:  # which may list fonts only
        locked = archive.part(_ENCRYPTION).iterfind(".//{*}CipherReference")
        if {_path("", each.get("URI", "")) for each in locked} & set(names):
            raise InputError("The EPUB is encrypted. Use a copy without DRM.")

    texts = [(book.findtext(".//{*}title") or "").strip()]
    caveats: list[Caveat] = []
    sheets: dict[str, str] = {}
    blank = []
    for name in names:
        data = archive.read(name) if name in archive.names else b""
        linked = [_path(name, link.decode(errors="replace")) for link in _STYLE_SHEET.findall(data)]
        for sheet in (set(linked) & archive.names) - set(sheets):
            sheets[sheet] = archive.read(sheet).decode("utf-8-sig", "replace")
        style_sheet = "".join(sheets.get(sheet, "") for sheet in linked)
        page = read_html(
            data, None, f"head {{display: none}} {style_sheet}", partial(_linked, archive, name)
        )
        texts.append(trimmed(page.text))
        caveats += page.caveats
        blank += [name] * (not texts[-1])
    if not any(texts[1:]):
        raise InputError("The EPUB holds no text. If its pages are pictures, convert it to PDF.")
    if blank:
        caveats.append(unread(f"Parts of the EPUB are missing or show no text: {listing(blank)}."))
    return Content("\n\n".join(filter(None, texts)), "epub", caveats=list(dict.fromkeys(caveats)))


def _linked(archive: Archive, source: str, link: str) -> bytes | None:
    return archive.read(name) if (name := _path(source, link)) in archive.names else None


def _path(source: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(link)))
