"""A PowerPoint 97-2003 file's formatting and order of shapes. The codes are those of [MS-PPT]."""

import io
import struct
from collections.abc import Iterator

from olefile import OleFileIO

from unabridged.files.caveats import Caveat
from unabridged.files.layout.frames import Frame, reading_order
from unabridged.files.office.overlay import Overlay, Run
from unabridged.files.symbols import shown
from unabridged.files.typography import Look

_WIDE_TEXT, _NARROW_TEXT, _STYLE, _FONT = 0x0FA0, 0x0FA8, 0x0FA1, 0x0FB7
_STREAM = "PowerPoint Document"
_SLIDE, _DRAWING, _CANVAS, _GROUP, _SHAPE = 0x03EE, 0x040C, 0xF002, 0xF003, 0xF004
_TEXT_BOX, _ANCHOR, _ROLE, _OUTLINE_TEXT = 0xF00D, 0xF010, 0x0F9F, 0x0F9E
_TITLE_ROLES = (b"\0", b"\6")
# A run has a mask, then the fields that the mask names, in this order and of these sizes.
_FLAGS, _TYPEFACE, _POSITION, _TABS = 0xFFFF, 0x10000, 0x80000, 0x100000
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2}
_PARAGRAPH_FIELDS |= {0x4000: 2, 0x100: 2, 0x400: 2, 0x8000: 2, _TABS: 2, 0x10000: 2, 0xE0000: 2}
_PARAGRAPH_FIELDS |= {0x200000: 2}
_CHARACTER_FIELDS = {_FLAGS: 2, _TYPEFACE: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2}
_CHARACTER_FIELDS |= {0x40000: 4, _POSITION: 2}


def ppt_overlay(file: OleFileIO) -> tuple[Overlay, list[Caveat]]:
    data, overlay = file.openstream(_STREAM).read(), Overlay()
    fonts: dict[int, str] = {}
    at, text = 0, ""
    while at + 8 <= len(data):
        options, kind, size = struct.unpack_from("<HHI", data, at)
        size *= options & 0xF != 0xF  # a container's records follow its header
        body, at = data[at + 8 : at + 8 + size], at + 8 + size
        if kind == _FONT:
            fonts[options >> 4] = body[:64].decode("utf-16-le", "replace").partition("\0")[0]
        elif kind in (_WIDE_TEXT, _NARROW_TEXT):
            text = body.decode("utf-16-le" if kind == _WIDE_TEXT else "latin-1", "replace")
        elif kind == _STYLE and text:
            overlay.add(_runs(text, body, fonts))
            text = ""
    return overlay, []


def in_reading_order(data: bytes) -> bytes:
    """The file with each slide's shapes sorted. No record changes its size, so no offset does."""
    file = OleFileIO(copy := io.BytesIO(data), write_mode=True)
    stream = bytearray(file.openstream(_STREAM).read())
    for group in list(_inside(memoryview(stream), _SLIDE, _DRAWING, _CANVAS, _GROUP)):
        own, *shapes = [bytes(record) for _, record in _records(group)]
        ordered = own + b"".join(shapes[n] for n in reading_order(list(map(_frame, shapes))))
        group[: len(ordered)] = ordered
    file.write_stream(_STREAM, bytes(stream))
    return copy.getvalue()


def _records(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each one's kind, and its bytes with their header."""
    at = 0
    while at + 8 <= len(data):
        _, kind, size = struct.unpack_from("<HHI", data, at)
        yield kind, data[at : (at := at + 8 + size)]


def _inside(data: memoryview, kind: int, *path: int) -> Iterator[memoryview]:
    for found, record in _records(data):
        if found == kind:
            yield from _inside(record[8:], *path) if path else [record[8:]]


def _frame(record: bytes) -> Frame | None:
    """Of a shape, or of a group, whose first shape has its place."""
    view = memoryview(record)
    shapes = [*_inside(view, _SHAPE), *_inside(view, _GROUP, _SHAPE)]
    if not (anchor := next((x for shape in shapes for x in _inside(shape, _ANCHOR)), None)):
        return None
    top, left, right, bottom = struct.unpack("<4h" if len(anchor) == 8 else "<4i", anchor)
    parts = [x for shape in shapes for box in _inside(shape, _TEXT_BOX) for x in _records(box)]
    codecs = {_WIDE_TEXT: "utf-16-le", _NARROW_TEXT: "latin-1", _OUTLINE_TEXT: "latin-1"}
    text = "".join(str(x[8:], codecs[kind], "replace") for kind, x in parts if kind in codecs)
    is_title = any(kind == _ROLE and x[8:9] in _TITLE_ROLES for kind, x in parts)
    return Frame(left, top, right, bottom, text, is_title)


def _runs(text: str, style: bytes, fonts: dict[int, str]) -> Iterator[Run]:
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
