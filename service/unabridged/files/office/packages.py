"""PPTX and OpenDocument files with their looks marked, packed again for anydoc."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

from lxml import etree

from unabridged.files.archive import ENCRYPTED, Archive, attribute
from unabridged.files.caveats import Caveat, unread
from unabridged.files.office.opendocument import mark_opendocument
from unabridged.files.symbols import shown
from unabridged.files.typography import Look, marked
from unabridged_client.errors import InputError

XML_OPTIONS = {"resolve_entities": False, "no_network": True, "huge_tree": True}
XML_OPTIONS |= {"remove_comments": True, "remove_pis": True}

_PARSER = etree.XMLParser(**XML_OPTIONS)
_SLIDE = re.compile(r"ppt/(slides|notesSlides)/[^/]+\.xml")
_UNREAD = re.compile(r"(?:ppt|xl)/(chart|embedding|comment|diagram)s?/?[\w-]*\.\w+$")
_UNREAD_KINDS = {"chart": "charts", "embedding": "embedded files", "comment": "comments"}
_UNREAD_KINDS |= {"diagram": "SmartArt diagrams"}


def mark_package(archive: Archive) -> tuple[bytes, list[Caveat]]:
    parts = {name: archive.read(name) for name in archive.names}
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        raise InputError(ENCRYPTED)

    def parsed(name: str) -> Any:
        return etree.fromstring(parts.get(name, b"<none/>"), _PARSER)

    caveats: list[Caveat] = []
    for name in parts:
        if name == "content.xml":
            caveats += mark_opendocument(root := parsed(name), parsed)
        elif _SLIDE.fullmatch(name):
            _mark_slide(root := parsed(name))
        else:
            continue
        parts[name] = etree.tostring(root, encoding="utf-8")
    return packed(parts), caveats + unread_parts(parts)


def unread_parts(names: Iterable[str]) -> list[Caveat]:
    kinds = dict.fromkeys(found[1] for found in map(_UNREAD.match, names) if found)
    skipped = ", ".join(_UNREAD_KINDS[kind] for kind in kinds)
    return [unread(f"Parts of the file may not have been read: {skipped}.")] * bool(skipped)


def packed(parts: Mapping[str, bytes | str]) -> bytes:
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as file:
        for name, data in parts.items():
            file.writestr(name, data)
    return package.getvalue()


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
