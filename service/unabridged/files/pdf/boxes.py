"""Rectangles on a page."""

from collections.abc import Iterable

from unabridged.files.layout.words import Box


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared(one: Box, other: Box) -> Box:
    """Inside out, if they do not overlap."""
    return (
        max(one[0], other[0]),
        max(one[1], other[1]),
        min(one[2], other[2]),
        min(one[3], other[3]),
    )


def around(boxes: Iterable[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def hides(cover: Box, text: Box) -> bool:
    """Whether it overlaps a text by enough to hide one of its letters."""
    left, bottom, right, top = shared(cover, text)
    least = min(text[2] - text[0], text[3] - text[1]) * 0.4
    return right - left > least / 2 and top - bottom > least
