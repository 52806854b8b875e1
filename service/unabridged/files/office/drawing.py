"""Where an OpenDocument file puts its frames: the order of a slide's, and its pictures' sizes."""

import re
from collections.abc import Iterator
from typing import Any

from unabridged.files.archive import attribute, local_name
from unabridged.files.layout.frames import Frame, reading_order
from unabridged.files.lettering import Size

_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_LENGTH = re.compile(r"(-?\d*\.?\d+)(cm|mm|in|pt|pc|px)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1, "pc": 12, "px": 0.75}


def order_frames(content: Any) -> None:
    for group in list(content.iter(f"{_DRAW}page", f"{_DRAW}g")):
        shapes = [each for each in group if each.tag.startswith(_DRAW)]
        notes = group.findall("{*}notes")
        group.extend([shapes[n] for n in reading_order(list(map(_frame, shapes)))] + notes)


def framed_pictures(content: Any) -> Iterator[tuple[str, Size | None]]:
    """The name of each one's part. Not those that only stand in for a table or an object."""
    for frame in content.iter(f"{_DRAW}frame"):
        if len(frame) and local_name(frame[0]) == "image":
            width, height = _lengths(frame, "width", "height")
            yield attribute(frame[0], "href") or "", (width, height) if width else None


def _frame(shape: Any) -> Frame | None:
    text = "".join(shape.itertext())
    if local_name(shape) == "g":
        if not (inner := [frame[:4] for frame in map(_frame, shape) if frame]):
            return None
        lefts, tops, rights, bottoms = zip(*inner, strict=True)
        return Frame(min(lefts), min(tops), max(rights), max(bottoms), text)
    left, top, width, height = _lengths(shape, "x", "y", "width", "height")
    if moved := _LENGTH.findall((attribute(shape, "transform") or "").partition("translate")[2]):
        left, top = (float(number) * _POINTS[unit] for number, unit in (moved * 2)[:2])
    return Frame(left, top, left + width, top + height, text, attribute(shape, "class") == "title")


def _lengths(shape: Any, *names: str) -> list[float]:
    found = (_LENGTH.fullmatch(attribute(shape, name) or "") for name in names)
    return [float(each[1]) * _POINTS[each[2]] if each else 0 for each in found]
