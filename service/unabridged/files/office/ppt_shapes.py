"""A PowerPoint 97-2003 file with each slide's shapes in reading order, and its tables spelt.

No drawing changes its size, so no offset in the file does. The codes are those of [MS-PPT].
"""

import bisect
import io
import struct

from olefile import OleFileIO

from unabridged.files.layout.frames import Frame, reading_order
from unabridged.files.office.ppt import NARROW_TEXT, STREAM, STYLE, WIDE_TEXT, fonts_of, runs_of
from unabridged.files.office.records import HEADER, inside, record, records
from unabridged.files.tables.cells import Cell
from unabridged.files.tables.writing import table_text
from unabridged.files.typography import LINE_END, TAB, marked

_SLIDE, _DRAWING, _CANVAS, _GROUP, _SHAPE = 0x03EE, 0x040C, 0xF002, 0xF003, 0xF004
_TEXT_BOX, _ANCHOR, _CHILD_ANCHOR, _OPTIONS = 0xF00D, 0xF010, 0xF00F, 0xF122
_ROLE, _OUTLINE_TEXT, _PADDING = 0x0F9F, 0x0F9E, 0x7FFF
_IS_TABLE = b"\x9f\x03"  # the first of a group's options
_TITLE_ROLES = (b"\0", b"\6")
_CODECS = {WIDE_TEXT: "utf-16-le", NARROW_TEXT: "latin-1", _OUTLINE_TEXT: "latin-1"}


def arranged(data: bytes) -> bytes:
    file = OleFileIO(copy := io.BytesIO(data), write_mode=True)
    stream = bytearray(file.openstream(STREAM).read())
    fonts = fonts_of(memoryview(stream))
    for group in list(inside(memoryview(stream), _SLIDE, _DRAWING, _CANVAS, _GROUP)):
        own, *shapes = [memoryview(bytes(each)) for _, each in records(group)]
        order = reading_order(list(map(_frame, shapes)))
        ordered = b"".join([own, *(_as_table(shapes[n], fonts) or shapes[n] for n in order)])
        group[: len(ordered)] = ordered
    file.write_stream(STREAM, bytes(stream))
    return copy.getvalue()


def _frame(source: memoryview) -> Frame | None:
    """Of a shape, or of a group, whose first shape has its place."""
    shapes = [*inside(source, _SHAPE), *inside(source, _GROUP, _SHAPE)]
    if not (anchor := next((x for shape in shapes for x in inside(shape, _ANCHOR)), None)):
        return None
    top, left, right, bottom = struct.unpack("<4h" if len(anchor) == 8 else "<4i", anchor)
    is_title = any(role[:1] in _TITLE_ROLES for role in inside(shapes[0], _TEXT_BOX, _ROLE))
    return Frame(left, top, right, bottom, "".join(map(_text, shapes)), is_title)


def _text(shape: memoryview) -> str:
    parts = (part for box in inside(shape, _TEXT_BOX) for part in records(box))
    return "".join(
        str(x[HEADER:], _CODECS[kind], "replace") for kind, x in parts if kind in _CODECS
    )


def _as_table(source: memoryview, fonts: dict[int, str]) -> bytes | None:
    """A table is a group with a shape for each cell. This is one shape, of the group's size."""
    shapes = list(inside(source, _GROUP, _SHAPE))
    if not shapes or not any(x[:2] == _IS_TABLE for x in inside(shapes[0], _OPTIONS)):
        return None
    boxes = [
        (struct.unpack("<4i", x), shape) for shape in shapes for x in inside(shape, _CHILD_ANCHOR)
    ]
    xs, ys = (sorted({box[axis] for box, _ in boxes}) for axis in (0, 1))
    rows: list[list[Cell]] = [[] for _ in ys]
    for (left, top, right, bottom), shape in sorted(boxes, key=lambda each: each[0]):
        if text := _text(shape):
            runs = runs_of(text, bytes(next(inside(shape, _TEXT_BOX, STYLE), b"")), fonts)
            text = "".join(marked(run.shown, run.look) for run in runs).replace("\r", "\n")
            column, row = xs.index(left), ys.index(top)
            end, height = bisect.bisect_left(xs, right), bisect.bisect_left(ys, bottom) - row
            rows[row].append(Cell(text, column, max(end, column + 1), height))
    spelt = table_text(rows).replace("\t", TAB).replace("\n", LINE_END)
    parts = record(_ROLE, b"\4\0\0\0") + record(WIDE_TEXT, spelt.encode("utf-16-le"))
    box = record(_TEXT_BOX, parts, is_container=True)
    spare = len(source) - len(box) - 2 * HEADER
    if spare < 0:
        return None
    return record(_SHAPE, box + record(_PADDING, bytes(spare)), is_container=True)
