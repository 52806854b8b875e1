"""Tables that show only in how their text lines up."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from unabridged.files.layout.alignment import aligned
from unabridged.files.layout.pieces import Piece, is_split, joined, pieces_of
from unabridged.files.layout.rows import TextRow
from unabridged.files.tables.cells import Row, is_figure, is_list_item

# Lengths are in ems.
_MAX_STEP = 4  # from one row down to the next
_MAX_RISE = 4  # from a cell's last line up to the next cell's first
_LEADING = 1.45  # between the lines of one cell
_MAX_SINGLES = 4  # rows of one cell in a row, such as the titles of sections


@dataclass(eq=False)
class _Band:
    """A row of the table. Its cells may be drawn one by one, each with several lines."""

    rows: list[TextRow]
    pieces: list[Piece]

    @property
    def is_full(self) -> bool:
        return len(self.pieces) > 1 and not is_list_item([piece.text for piece in self.pieces])

    def step_to(self, other: "_Band") -> float:
        gap = min(row.base for row in self.rows) - max(row.base for row in other.rows)
        return gap / other.rows[0].size

    def absorb(self, other: "_Band") -> None:
        """Its pieces go on from those above them."""
        self.rows += other.rows
        for piece in other.pieces:
            if own := next((x for x in self.pieces if _overlap(x, piece)), None):
                own.text = joined([own.text, piece.text])
                own.left, own.right = min(own.left, piece.left), max(own.right, piece.right)
            else:
                self.pieces.append(piece)
        self.pieces.sort(key=lambda piece: piece.left)


def unruled_tables(rows: list[TextRow]) -> Iterator[tuple[list[Row], list[TextRow]]]:
    """Each with the rows that it takes, which follow one another."""
    if sum(map(is_split, rows)) < 2 and not any(map(_is_left_of, rows, rows[1:])):
        return
    bands, done = _bands(rows), 0
    for start, band in enumerate(bands):
        if start < done or not band.is_full:
            continue
        end = _end(bands, start)
        while start > done and _heads(bands[start - 1], bands[start:end]):
            start -= 1
        block = _unwrapped(bands[start:end])
        if sum(each.is_full for each in block) > 1 and (
            table := aligned([each.pieces for each in block])
        ):
            yield table, [row for each in block for row in each.rows]
        done = end


def _bands(rows: list[TextRow]) -> list[_Band]:
    bands: list[_Band] = []
    for row in rows:
        whole = [Piece(row.text, row.left, row.right)]  # if all of it is struck out
        bands.append(band := _Band([row], pieces_of(row) or whole))
        first = len(bands) - 1
        while first and _is_beside(bands[first - 1], row):
            first -= 1
        if first < len(bands) - 1 and bands[first].rows[0].base - bands[-2].rows[-1].base < (
            _MAX_RISE * row.size
        ):
            for each in bands[first + 1 :]:
                bands[first].absorb(each)
            del bands[first + 1 :]
        elif bands[1:] and _goes_on(bands[-2], band):
            bands[-2].absorb(bands.pop())
    return bands


def _is_left_of(row: TextRow, following: TextRow) -> bool:
    return row.right < following.left and row.base < following.base + 0.9 * following.size


def _is_beside(band: _Band, row: TextRow) -> bool:
    """Whether a row is the next cell, and starts no lower than this one's lines."""
    is_right = band.pieces[-1].right + row.size / 2 < row.left
    return is_right and min(each.base for each in band.rows) < row.base + 0.9 * row.size


def _goes_on(band: _Band, below: _Band) -> bool:
    """Whether a row is the next line of the cell that was drawn last, with others after it."""
    last, row = band.rows[-1], below.rows[0]
    is_next = 0 < last.base - row.base < _LEADING * row.size
    is_inside = row.base > min(each.base for each in band.rows) - 0.9 * row.size
    is_wrapped = not (is_figure(below.pieces[0].text) or is_figure(band.pieces[-1].text))
    is_under = len(band.pieces) > 1 and band.pieces[-2].right < row.left < band.pieces[-1].right
    return is_next and is_under and (is_inside or (is_wrapped and len(below.pieces) == 1))


def _end(bands: list[_Band], start: int) -> int:
    """After the last row with several cells, or what is left of its label."""
    last, gutter = start, bands[start].pieces[-1].left
    for index in range(start + 1, len(bands)):
        above, band = bands[index - 1], bands[index]
        if not 0 < above.step_to(band) < _MAX_STEP or index - last > _MAX_SINGLES + 1:
            break
        if band.is_full:
            if index > last + 1 and _is_heading_row(band) and not _is_heading_row(bands[last]):
                break
            last, gutter = index, max(gutter, band.pieces[-1].left)
        elif band.pieces[0].left < bands[last].pieces[0].right and band.pieces[-1].right > gutter:
            break
    is_cut = last + 1 < len(bands) and _continues(bands[last], bands[last + 1])
    return last + 1 + (is_cut and bands[last + 1].pieces[-1].right < gutter)


def _is_heading_row(band: _Band) -> bool:
    return not any(is_figure(piece.text) for piece in band.pieces)


def _heads(band: _Band, block: list[_Band]) -> bool:
    """Whether a line above a table is a heading over its later columns."""
    is_close = 0 < band.step_to(block[0]) < 2.2
    labels = [each.pieces[0] for each in block if each.is_full]
    first = min(labels, key=lambda piece: piece.left)
    edge = max((piece.right for piece in labels if _overlap(piece, first)), default=first.right)
    return is_close and len(band.pieces) == 1 and band.pieces[0].left > edge


def _unwrapped(bands: list[_Band]) -> list[_Band]:
    """Where rows are further apart than a cell's lines, that too shows which lines are one row."""
    steps = [one.step_to(x) for one, x in itertools.pairwise(bands) if not _is_heading_row(one)]
    leading = min(0.88 * statistics.median_high(steps or [0]), _LEADING)
    rows: list[_Band] = []
    for band in bands:
        is_close = rows and rows[-1].step_to(band) < leading and _is_heading_row(rows[-1])
        if rows and (_continues(rows[-1], band) or (is_close and _fits_under(rows[-1], band))):
            rows[-1].absorb(band)
        else:
            rows.append(band)
    return rows


def _fits_under(band: _Band, below: _Band) -> bool:
    """Whether no piece is a heading over several others, or the title of a section."""
    counts = [sum(_overlap(piece, other) for other in below.pieces) for piece in band.pieces]
    return set(counts) == {1} and not band.pieces[0].text.endswith(":")


def _continues(band: _Band, below: _Band) -> bool:
    """Whether a row's words go on with a sentence from the row above."""
    if not 0 < band.step_to(below) < _LEADING or band.pieces[0].text.endswith(":"):
        return False
    shared = [piece for piece in below.pieces if any(_overlap(piece, x) for x in band.pieces)]
    return (
        bool(shared)
        and all(piece.text[:1].islower() for piece in shared)
        and (len(shared) < max(len(band.pieces), len(below.pieces)))
    )


def _overlap(one: Piece, other: Piece) -> bool:
    return one.left < other.right and other.left < one.right
