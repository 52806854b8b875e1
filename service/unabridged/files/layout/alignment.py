"""The columns in which a table's pieces of text stand."""

import bisect
import itertools
from collections.abc import Sequence

from unabridged.files.layout.pieces import Piece, is_tabular
from unabridged.files.tables.cells import Cell, Row, is_figure

_Extent = tuple[float, float]  # left and right, in points


def aligned(rows: Sequence[Sequence[Piece]]) -> list[Row] | None:
    """None if they do not line up, as with the wide spaces of justified text."""
    has_figures = (n for n, row in enumerate(rows) if any(is_figure(x.text) for x in row[1:]))
    num_headings = next(has_figures, 0)
    body = [row for row in rows[num_headings:] if len(row) > 1]
    columns = _columns(body)
    # A column may be empty in every row, or its heading may stand to one side of its figures.
    headings = [row for row in rows[:num_headings] if len(row) > len(columns)]
    columns = _columns([*body, *headings]) if headings else columns
    widest = max(map(len, rows))
    if len(columns) < 2 or len(columns) > widest + max(1, widest // 2):
        return None
    table = [_cells(row, columns, n < num_headings) for n, row in enumerate(rows)]
    wide = sum(x.right - x.left > 1 for row in table[num_headings:] if len(row) > 1 for x in row)
    num_joined = sum(map(len, rows)) - sum(map(len, table))
    if wide + 2 * num_joined > sum(map(len, body)) / 4 or not is_tabular(table):
        return None
    narrow = [[x._replace(right=x.left + 1) for x in row] for row in table[num_headings:]]
    return [*table[:num_headings], *narrow]


def _columns(rows: Sequence[Sequence[Piece]]) -> list[_Extent]:
    """As few as leave every piece in one."""
    pieces = sorted((piece for row in rows for piece in row), key=lambda piece: piece.right)
    points: list[float] = []
    for piece in pieces:
        if not points or points[-1] <= piece.left:
            points.append(piece.right)
    extents = [[point, point] for point in points]
    users: list[set[int]] = [set() for _ in points]
    has_figures = [False] * len(points)
    for number, row in enumerate(rows):
        for piece in row:
            first, end = bisect.bisect(points, piece.left), bisect.bisect(points, piece.right)
            if end - first == 1:
                extents[first] = [
                    min(extents[first][0], piece.left),
                    max(extents[first][1], piece.right),
                ]
                users[first].add(number)
                has_figures[first] |= is_figure(piece.text)
    # Labels that are indented, or centred and left-aligned texts, may not overlap at all.
    for n in reversed(range(1, len(points))):
        if users[n].isdisjoint(users[n - 1]) and not (has_figures[n] and has_figures[n - 1]):
            extents[n - 1][1] = extents.pop(n)[1]
            users[n - 1] |= users.pop(n)
            has_figures[n - 1] |= has_figures.pop(n)
    return [(left, right) for left, right in extents]


def _cells(row: Sequence[Piece], columns: list[_Extent], is_heading: bool) -> Row:
    count = len(columns)
    is_beside_labels = len(row) == count - 1 and is_heading and row[0].left > columns[0][1]
    if len(row) == count or is_beside_labels:
        return [Cell(x.text, n, n + 1) for n, x in enumerate(row, count - len(row))]
    spans = [_span(piece, columns) for piece in row]
    for n, piece in enumerate(row if is_heading else ()):
        low = spans[n - 1][1] if n else min(spans[n][0], 1)
        high = spans[n + 1][0] if row[n + 1 :] else count
        spans[n] = _widened(piece, spans[n], low, high, columns) if spans[n][0] else spans[n]
    cells: list[Cell] = []
    for piece, (left, right) in zip(row, spans, strict=True):
        if cells and right <= cells[-1].right:
            cells[-1] = cells[-1]._replace(text=f"{cells[-1].text} {piece.text}")
        else:
            cells.append(Cell(piece.text, max(left, cells[-1].right if cells else 0), right))
    return cells


def _span(piece: Piece, columns: list[_Extent]) -> tuple[int, int]:
    """The columns that it overlaps, or else the nearest."""
    gaps = [max(left - piece.right, piece.left - right) for left, right in columns]
    over = [n for n, gap in enumerate(gaps) if gap < 0]
    if not over or is_figure(piece.text):
        over = [gaps.index(min(gaps))]
    return over[0], over[-1] + 1


def _widened(
    piece: Piece, span: tuple[int, int], low: int, high: int, columns: list[_Extent]
) -> tuple[int, int]:
    """A heading covers the most columns, from `low` to `high`, over which it is centred."""
    middle = (piece.left + piece.right) / 2

    def is_centred(first: int, end: int) -> bool:
        right = columns[end - 1][1]
        pitch = (right - columns[first][1]) / (end - first - 1)
        # Figures stand at the right of their columns, so the first column may begin before them.
        lefts = sorted([max(columns[first][1] - pitch, columns[first - 1][1]), columns[first][0]])
        return lefts[0] - pitch / 4 < 2 * middle - right < lefts[1] + pitch / 4

    wider = itertools.product(range(low, span[0] + 1), range(span[1], high + 1))
    centred = [(first, end) for first, end in wider if end - first > 1 and is_centred(first, end)]
    return max(centred, key=lambda each: each[1] - each[0], default=span)
