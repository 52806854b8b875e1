"""PPTX and OpenDocument files with their looks marked, packed again for anydoc."""

import functools
import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

from lxml import etree

from unabridged.files.archive import ENCRYPTED, Archive
from unabridged.files.caveats import Caveat, unread
from unabridged.files.lettering import Size
from unabridged.files.office.drawing import framed_pictures, order_frames
from unabridged.files.office.opendocument import mark_opendocument
from unabridged.files.office.slides import mark_slide, order_shapes, shown_pictures
from unabridged_client.errors import InputError

XML_OPTIONS = {"resolve_entities": False, "no_network": True, "huge_tree": True}
XML_OPTIONS |= {"remove_comments": True, "remove_pis": True}

_PARSER = etree.XMLParser(**XML_OPTIONS)
_SLIDE = re.compile(r"ppt/(slides|notesSlides)/[^/]+\.xml")
_UNREAD = re.compile(r"(?:ppt|xl)/(chart|embedding|comment|diagram)s?/?[\w-]*\.\w+$")
_UNREAD_KINDS = {"chart": "charts", "embedding": "embedded files", "comment": "comments"}
_UNREAD_KINDS |= {"diagram": "SmartArt diagrams"}


def mark_package(archive: Archive) -> tuple[bytes, list[Caveat], dict[bytes, Size | None]]:
    """Also the pictures that it shows, but for those of its templates."""
    parts = {name: archive.read(name) for name in archive.names}
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        raise InputError(ENCRYPTED)

    def parsed(name: str) -> Any:
        return etree.fromstring(parts.get(name, b"<none/>"), _PARSER)

    def linked(name: str, kind: str) -> str:
        return dict(archive.links(name).values()).get(kind, "")

    caveats: list[Caveat] = []
    pictures: list[tuple[str, Size | None]] = []
    template = functools.cache(parsed)
    for name in parts:
        if name == "content.xml":
            caveats += mark_opendocument(root := parsed(name), parsed)
            order_frames(root)
            pictures += framed_pictures(root)
        elif slide := _SLIDE.fullmatch(name):
            mark_slide(root := parsed(name))
            if slide[1] == "slides":
                layout, links = linked(name, "slideLayout"), archive.links(name)
                order_shapes(root, [template(layout), template(linked(layout, "slideMaster"))])
                pictures += [
                    (links[id][1], size) for id, size in shown_pictures(root) if id in links
                ]
        else:
            continue
        parts[name] = etree.tostring(root, encoding="utf-8")
    pictures.sort(key=lambda each: each[1] or (0, 0))  # so that the widest use of each stands
    sizes = {parts[name]: size for name, size in pictures if name in parts}
    return packed(parts), caveats + unread_parts(parts), sizes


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
