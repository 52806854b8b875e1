"""A table's cells, at the columns where its file puts them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

CURRENCY = r"(?:[A-Z]{0,3}[$€£¥₹₩₽])"
_FIGURE = re.compile(
    rf"(?!(?:19|20)\d\d$)[-−–+( ]*{CURRENCY}?[-−–( ]*"
    r"(?:\.?\d[\d,.'’ ]*[kKmMxB]?|[-−–—]+)[ )%€]*"
)
_MARKER = re.compile(
    r"[^\w\s$€£¥%]{1,3}|[o⁰¹²³⁴-⁹⁽⁾]{1,4}|[(\[^]{0,2}(?:\d{1,3}|[A-Za-z]|[ivx]+|[IVX]+)[.)\]]"
    r"|\d{1,2}(?:\.\d{1,2})+\.?"
)
_LETTERS = re.compile(r"[^\W\d_]{2}")


class Cell(NamedTuple):
    text: str
    left: int
    right: int  # the first column after it
    height: int = 1  # rows


Row = Sequence[Cell]  # from left to right


def is_figure(text: str) -> bool:
    """An amount, or a dash in place of one. A year is not: it is more often a heading."""
    return bool(_FIGURE.fullmatch(text))


def is_list_item(texts: Sequence[str]) -> bool:
    """Whether a row's cells are a bullet or a clause's number, and then its words."""
    return len(texts) == 2 and bool(_MARKER.fullmatch(texts[0]) and _LETTERS.search(texts[1]))


def placed(rows: Iterable[Iterable[tuple[str, int, int]]]) -> Iterator[Row]:
    """From each cell's text, width and height. It takes the next place that none above covers."""
    tall: dict[int, tuple[int, int]] = {}  # by a cell's `left`, its `right` and the row after it
    for number, row in enumerate(rows):
        cells, left = [], 0
        for text, width, height in row:
            while left in tall and tall[left][1] > number:
                left = tall[left][0]
            cells.append(Cell(text, left, left + width, height))
            if height > 1:
                tall[left] = left + width, number + height
            left += width
        yield cells
