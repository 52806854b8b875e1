"""The columns that a person sees in a table, from those that its file has.

A filing spends four columns on "$", "(1,200", ")" and a space, and merges a heading across some of
them. Rows are gone through several times and never copied, since a sheet may have a million.
"""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator

from unabridged.files.tables.cells import CURRENCY, Cell, Row, is_figure

_Span = tuple[int, int]  # a cell's `left` and `right`

_BEFORE = re.compile(rf"\(? ?{CURRENCY} ?\(?|\(")
_AFTER = re.compile(r"\)? ?% ?\)?|\)")
_SIGN = re.compile(f"{_BEFORE.pattern}|{_AFTER.pattern}")
_MAX_SIGN = 7  # characters
_REMARK = re.compile(r"\(\w\)|[a-z]{1,3}")  # a note's mark or a unit, which may stand under a %
_MAX_HEADING = 120  # characters; a longer text is not repeated


def grid_lines(rows: Iterable[Row]) -> Iterator[str]:
    """A line for each row that says something, all with the same number of tabs.

    `rows` must be iterable more than once. No cell may be empty, or hold a tab or a line end.
    """
    columns = _Columns(rows)
    above: list[Cell] = []  # labels that reach down into this row
    for row in rows:
        own = columns.with_signs(row)
        if own:
            yield columns.line([*above, *own])
        above = [
            cell._replace(height=cell.height - 1)
            for cell in (*above, *own)
            if cell.height > 1 and _is_label(cell.text)
        ]


class _Columns:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._apart: set[tuple[_Span, _Span]] = set()  # where two cells are neighbours in some row
        self._ties: set[_Span] = set()  # from a sign to its figure
        spans, signed = set[_Span](), list[Row]()
        for row in rows:
            if any(map(_is_sign, row)):
                signed.append(row)
            else:
                spans.update([cell[1:3] for cell in row])
            self._apart.update(
                (one[1:3], other[1:3])
                for one, other in itertools.pairwise(row)
                if not (_is_sign(one) or _is_sign(other) or _REMARK.fullmatch(other.text))
            )
        self._has_signs = bool(signed)
        spans.update(cell[1:3] for row in signed for cell in self.with_signs(row))
        # As few of the file's columns as leave every cell with one.
        self._kept: list[int] = []
        for left, right in sorted(spans, key=lambda span: span[1]):
            if not self._kept or self._kept[-1] < left:
                self._kept.append(right - 1)
        self._numbers = self._numbered(rows)

    def with_signs(self, row: Row) -> Row:
        """Each figure with the signs that have cells of their own beside it."""
        if not self._has_signs:
            return row
        cells: list[Cell] = []
        for cell in row:
            if cells and _AFTER.fullmatch(cell.text) and self._tie(cell, cells[-1]):
                cells[-1] = cells[-1]._replace(text=cells[-1].text + cell.text)
                continue
            while cells and _BEFORE.fullmatch(cells[-1].text) and self._tie(cells[-1], cell):
                cell = cell._replace(text=cells.pop().text + cell.text)
            cells.append(cell)
        return cells

    def line(self, cells: Row) -> str:
        texts = [""] * (self._numbers[-1] + 1)
        for cell in cells:
            first, last = self._reach(cell)
            if first < last and _is_label(cell.text):
                is_stub = first == 0 and (len(cells) == 1 or any(is_figure(x.text) for x in cells))
                if not is_stub:
                    texts[first : last + 1] = [own or cell.text for own in texts[first : last + 1]]
                    continue
            texts[first] = f"{texts[first]} {cell.text}" if texts[first] else cell.text
        return "\t".join(texts)

    def _reach(self, cell: Cell) -> _Span:
        first = bisect.bisect_left(self._kept, cell.left)
        return self._numbers[first], self._numbers[bisect.bisect_left(self._kept, cell.right) - 1]

    def _tie(self, sign: Cell, figure: Cell) -> bool:
        """Not if the sign's column has a meaning of its own, as under "Currency" or "%"."""
        one, other = sorted([sign[1:3], figure[1:3]])
        is_bracket = "(" in sign.text or ")" in sign.text
        if (one, other) in self._apart and not is_bracket:
            return False
        if not (is_figure(figure.text) or figure.text.isdecimal()):
            return False
        self._ties.add((one[0], other[1]))
        return True

    def _numbered(self, rows: Iterable[Row]) -> list[int]:
        """A sign's column is one with its figure's, unless some row has a cell in each."""
        tied = {
            index
            for left, right in self._ties
            for index in range(
                bisect.bisect_left(self._kept, left) + 1, bisect.bisect_left(self._kept, right)
            )
        }
        for row in rows if tied else ():
            for one, other in itertools.pairwise(self.with_signs(row)):
                start = bisect.bisect_left(self._kept, one.right)
                between = range(start, bisect.bisect_left(self._kept, other.left) + 1)
                if tied.issuperset(between):
                    tied.discard(between[-1])
        return list(itertools.accumulate(n > 0 and n not in tied for n in range(len(self._kept))))


def _is_sign(cell: Cell) -> bool:
    return len(cell.text) <= _MAX_SIGN and bool(_SIGN.fullmatch(cell.text))


def _is_label(text: str) -> bool:
    return len(text) <= _MAX_HEADING and not is_figure(text)
