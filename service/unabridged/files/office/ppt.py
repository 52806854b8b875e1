"""The character formatting of a PowerPoint 97-2003 file. The codes are those of [MS-PPT]."""

import struct
from collections.abc import Iterator

from olefile import OleFileIO

from unabridged.files.caveats import Caveat
from unabridged.files.office.overlay import Overlay, Run
from unabridged.files.office.records import HEADER, inside, records
from unabridged.files.symbols import shown
from unabridged.files.typography import Look

WIDE_TEXT, NARROW_TEXT, STYLE, _FONT = 0x0FA0, 0x0FA8, 0x0FA1, 0x0FB7
STREAM = "PowerPoint Document"
_FONTS = 0x03E8, 0x03F2, 0x07D5  # the path to them
# A run has a mask, then the fields that the mask names, in this order and of these sizes.
_FLAGS, _TYPEFACE, _POSITION, _TABS = 0xFFFF, 0x10000, 0x80000, 0x100000
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2}
_PARAGRAPH_FIELDS |= {0x4000: 2, 0x100: 2, 0x400: 2, 0x8000: 2, _TABS: 2, 0x10000: 2, 0xE0000: 2}
_PARAGRAPH_FIELDS |= {0x200000: 2}
_CHARACTER_FIELDS = {_FLAGS: 2, _TYPEFACE: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2}
_CHARACTER_FIELDS |= {0x40000: 4, _POSITION: 2}


def ppt_overlay(file: OleFileIO) -> tuple[Overlay, list[Caveat]]:
    data, overlay = file.openstream(STREAM).read(), Overlay()
    fonts = fonts_of(memoryview(data))
    at, text = 0, ""
    while at + 8 <= len(data):
        options, kind, size = struct.unpack_from("<HHI", data, at)
        size *= options & 0xF != 0xF  # a container's records follow its header
        body, at = data[at + 8 : at + 8 + size], at + 8 + size
        if kind in (WIDE_TEXT, NARROW_TEXT):
            text = body.decode("utf-16-le" if kind == WIDE_TEXT else "latin-1", "replace")
        elif kind == STYLE and text:
            overlay.add(runs_of(text, body, fonts))
            text = ""
    return overlay, []


def fonts_of(stream: memoryview) -> dict[int, str]:
    """Their names, by their numbers."""
    return {
        int.from_bytes(font[:2], "little") >> 4: name.partition("\0")[0]
        for fonts in inside(stream, *_FONTS)
        for kind, font in records(fonts)
        if kind == _FONT and (name := str(font[HEADER : HEADER + 64], "utf-16-le", "replace"))
    }


def runs_of(text: str, style: bytes, fonts: dict[int, str]) -> Iterator[Run]:
    at = done = 0
    while done <= len(text) and at + 10 <= len(style):
        count, _, mask = struct.unpack_from("<IHI", style, at)
        at, done = _fields(style, at + 10, mask, _PARAGRAPH_FIELDS)[0], done + count
    while text and at + 8 <= len(style):
        count, mask = struct.unpack_from("<II", style, at)
        at, values = _fields(style, at + 8, mask, _CHARACTER_FIELDS)
        position = values.get(_POSITION, 0)
        look = Look.RAISED if position > 0 else Look.LOWERED if position else Look.PLAIN
        part, text = text[:count], text[count:]
        yield Run(part, shown(part, fonts.get(values.get(_TYPEFACE, -1))), look)
    yield Run(text, text, Look.PLAIN)


def _fields(data: bytes, at: int, mask: int, sizes: dict[int, int]) -> tuple[int, dict[int, int]]:
    values = {}
    for bits, size in sizes.items():
        if mask & bits:
            values[bits] = int.from_bytes(data[at : at + size], "little", signed=True)
            at += size + (4 * abs(values[bits]) if bits == _TABS else 0)
    return at, values
