"""A sheet's cells as rows, without what is hidden or lies under a merged cell."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from itertools import groupby
from typing import NamedTuple

from unabridged.files.tables.cells import Cell, Row

_NUM_COLUMNS = 16_384
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d{1,7})")

Place = tuple[int, int]  # a row and a column, from 0


class _Region(NamedTuple):
    top: int
    left: int
    bottom: int  # inclusive, like `right`
    right: int


def place_of(reference: str) -> Place | None:
    """Of a reference such as C3."""
    found = _REFERENCE.fullmatch(reference)
    return (int(found[2]) - 1, _column(found[1])) if found else None


@cache
def _column(letters: str) -> int:
    return reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters.upper(), 0) - 1


class Grid:
    def __init__(self) -> None:
        self.hidden_rows: set[int] = set()
        self._is_shown = bytearray([True]) * _NUM_COLUMNS
        self._merged: list[_Region] = []
        # Each cell's column and text, each with a tab after it: an object a cell is far larger.
        self._rows: dict[int, str] = {}
        self._sizes: dict[Place, tuple[int, int]] = {}  # a merged cell's `right` and `height`

    def add(self, cells: Iterable[tuple[Place, str]]) -> None:
        for row, own in groupby(cells, lambda cell: cell[0][0]):
            added = _packed((column, text) for (_, column), text in own if column < _NUM_COLUMNS)
            self._rows[row] = self._rows.get(row, "") + added

    def extend(self, place: Place, text: str) -> None:
        """Put this after what a cell holds."""
        self.add([(place, f"{self._cells(place[0]).get(place[1], '')} {text}".strip())])

    def hide_columns(self, first: int, last: int) -> None:
        """Counted from 1."""
        if 0 < first <= (last := min(last, _NUM_COLUMNS)):
            self._is_shown[first - 1 : last] = bytes(last - first + 1)

    def merge(self, reference: str) -> None:
        one, _, other = reference.partition(":")
        if (start := place_of(one.strip())) and (end := place_of(other.strip())):
            (top, bottom), (left, right) = map(sorted, zip(start, end, strict=True))
            self._merged.append(_Region(top, left, bottom, right))

    def close(self) -> None:
        """Once everything has been added."""
        merged = [(region, at) for region in self._merged if (at := self._anchor(region))]
        rows = sorted(self._rows.keys() - self.hidden_rows)
        self._rows = {row: self._rows[row] for row in rows}
        for region, anchor in merged:
            covered = rows[bisect_left(rows, region.top) : bisect_right(rows, region.bottom)]
            self._sizes[anchor] = region.right + 1, len(covered)
            for row in covered:
                self._rows[row] = _packed(
                    (column, text)
                    for column, text in self._cells(row).items()
                    if (row, column) == anchor or not region.left <= column <= region.right
                )

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows:
            yield [
                Cell(text, column, *self._sizes.get((row, column), (column + 1, 1)))
                for column, text in sorted(self._cells(row).items())
                if text and self._is_shown[column]
            ]

    def _anchor(self, region: _Region) -> Place | None:
        """Where a merged cell shows. Its text moves there, if its first row or column is hidden."""
        rows = range(region.top, region.bottom + 1)
        row = next((each for each in rows if each not in self.hidden_rows), None)
        column = self._is_shown.find(True, region.left, region.right + 1)
        if row is None or column < 0:
            return None
        if (row, column) != region[:2] and region.left in (cells := self._cells(region.top)):
            self.add([((row, column), cells[region.left])])
        return row, column

    def _cells(self, row: int) -> dict[int, str]:
        fields = self._rows.get(row, "").split("\t")
        return dict(zip(map(int, fields[:-1:2]), fields[1::2], strict=True))


def _packed(cells: Iterable[tuple[int, str]]) -> str:
    return "".join([f"{column}\t{text}\t" for column, text in cells])
