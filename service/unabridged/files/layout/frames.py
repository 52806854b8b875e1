"""The order in which a person reads the shapes on a slide."""

from collections.abc import Sequence
from typing import NamedTuple

_OVERLAP = 0.25  # of the smaller of two frames; boxes are often larger than their text


class Frame(NamedTuple):
    left: float
    top: float  # downwards
    right: float
    bottom: float
    text: str
    is_title: bool = False


def reading_order(frames: Sequence[Frame | None]) -> list[int]:
    """Their indexes: the title, the others, and then those that have no text or no known place."""
    placed = {n: frame for n, frame in enumerate(frames) if frame and frame.text.strip()}
    titles = [n for n, frame in placed.items() if frame.is_title]
    body = [(n, frame) for n, frame in placed.items() if not frame.is_title]
    return [*titles, *_ordered(body), *(n for n in range(len(frames)) if n not in placed)]


_Items = list[tuple[int, Frame]]


def _ordered(items: _Items) -> list[int]:
    """Down the slide, but column by column where frames stand side by side."""
    groups: list[list[_Items]] = []  # of the bands that share a gutter
    for band in _parts(items, 1):
        before = [item for each in groups[-1] for item in each] if groups else []
        if _parts(before, 0)[1:] and _parts(before + band, 0)[1:]:
            groups[-1].append(band)
        else:
            groups.append([band])
    order = []
    for bands in groups:
        group = [item for band in bands for item in band]
        parts = bands if bands[1:] and _are_rows(bands) else _parts(group, 0)
        if parts[1:] or len(group) < len(items):
            order += [n for part in parts for n in _ordered(part)]
        else:
            order += [n for n, _ in sorted(group, key=lambda item: (item[1].top, item[1].left))]
    return order


def _parts(items: _Items, axis: int) -> list[_Items]:
    """Cut at each gap that runs through all of them: columns for axis 0, and bands for axis 1."""
    parts: list[_Items] = []
    end = size = 0.0
    for item in sorted(items, key=lambda item: item[1][axis]):
        low, high = (item[1].top, item[1].bottom) if axis else (item[1].left, item[1].right)
        if not parts or low >= end - _OVERLAP * min(size, high - low):
            parts.append([])
            end = low
        parts[-1].append(item)
        if high > end:
            end, size = high, high - low
    return parts


def _are_rows(bands: list[_Items]) -> bool:
    """Whether each band is a label with its values, and not a slice through columns."""

    def is_labelled(band: _Items) -> bool:
        label, *values = (frame.text.strip() for _, frame in sorted(band, key=lambda x: x[1].left))
        has_figures = not _has_digit(label) and all(map(_has_digit, values))
        is_short = all(len(value) > 2 * len(label) for value in values)
        return bool(values) and (label.endswith(":") or has_figures or is_short)

    return sum(map(is_labelled, bands)) >= max(2, len(bands) - 1)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
