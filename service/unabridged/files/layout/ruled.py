"""Tables whose cells have borders."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from unabridged.files.layout.pieces import is_tabular, pieces_of, wrapped
from unabridged.files.layout.rows import TextRow
from unabridged.files.layout.words import Rule, Word
from unabridged.files.tables.cells import Cell, Row, is_figure
from unabridged.files.tables.writing import is_layout

_NEAR = 3  # points; lines that come so close touch, or are one
_MAX_SLOTS = 20_000

_Slot = tuple[int, int]  # a row and a column


def ruled_tables(
    rows: list[TextRow], across: Sequence[Rule], down: Sequence[Rule]
) -> Iterator[tuple[list[Row], set[Word]]]:
    """Each with the words that it takes."""
    taken: set[Word] = set()
    for frame in _frames(_joined(across), _joined(down)):
        cells: defaultdict[_Slot, list[TextRow]] = defaultdict(list)
        for row in rows:
            free = [word for word in row.words if word not in taken]
            for slot, own in itertools.groupby(free, frame.slot_of):
                if slot:
                    cells[slot].append(TextRow.of(list(own)))
        table: list[list[Cell]] = [[] for _ in range(frame.num_rows)]
        for (top, left), lines in sorted(cells.items()):
            if text := wrapped(lines):
                table[top].append(Cell(text, left, *frame.sizes[top, left]))
        # Where borders go only round groups of rows or columns, the text's own places say more.
        is_coarse = sum(map(_holds_cells, cells.values())) > len(cells) / 5
        if is_tabular(table) and not is_coarse and not is_layout(table):
            words = {word for lines in cells.values() for line in lines for word in line.words}
            taken |= words
            yield list(table), words


class _Frame:
    """Lines that touch. A slot with no line between it and its neighbour is merged with it."""

    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._xs = _places(down, across)
        self._ys = _places(across, down)
        self.num_rows = len(self._ys) - 1
        self.sizes: dict[_Slot, tuple[int, int]] = {}  # each cell's `right` and `height`
        self._owners: dict[_Slot, _Slot] = {}
        width = len(self._xs) - 1
        if self.num_rows * width > _MAX_SLOTS:
            return
        walls = {
            (self.num_rows - 1 - row, column) for column, row in _edges(down, self._xs, self._ys)
        }
        ceilings = {(self.num_rows - y, column) for y, column in _edges(across, self._ys, self._xs)}
        for top, left in itertools.product(range(self.num_rows), range(width)):
            if (top, left) in self._owners:
                continue
            right, bottom = left + 1, top + 1
            while right < width and (top, right) not in walls and (top, right) not in self._owners:
                right += 1
            while bottom < self.num_rows and (bottom, left) not in ceilings:
                bottom += 1
            self.sizes[top, left] = right, bottom - top
            slots = itertools.product(range(top, bottom), range(left, right))
            self._owners |= dict.fromkeys(slots, (top, left))

    def slot_of(self, word: Word) -> _Slot | None:
        """The first slot of the cell that holds it."""
        row = self.num_rows - bisect.bisect(self._ys, word.base + word.size / 3)
        return self._owners.get((row, bisect.bisect(self._xs, (word.left + word.right) / 2) - 1))


def _holds_cells(lines: list[TextRow]) -> bool:
    texts = [[piece.text for piece in pieces_of(line)] for line in lines]
    num_figures = sum(len(own) == 1 and is_figure(own[0]) for own in texts)
    return num_figures > 1 or any(own[1:] and is_figure(own[-1]) for own in texts)


def _joined(rules: Sequence[Rule]) -> list[Rule]:
    """A border may be double, or drawn cell by cell."""
    level, levelled = -1e9, []
    for rule in sorted(rules):
        level = level if rule.at - level < _NEAR else rule.at
        levelled.append(rule._replace(at=level))
    joined: list[Rule] = []
    for rule in sorted(levelled):
        if joined and joined[-1].at == rule.at and rule.start < joined[-1].end + _NEAR:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, rule.end))
        else:
            joined.append(rule)
    return joined


def _frames(across: list[Rule], down: list[Rule]) -> list[_Frame]:
    """The smallest first, since a table may stand in a larger frame."""
    heights = [rule.at for rule in across]
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for wall in down if len(across) * len(down) < 50 * _MAX_SLOTS else ():
        first, last = (bisect.bisect(heights, y) for y in (wall.start - _NEAR, wall.end + _NEAR))
        floors = {x for x in across[first:last] if x.start - _NEAR < wall.at < x.end + _NEAR}
        if len(floors) > 1:
            met = [group for group in groups if not floors.isdisjoint(group[0])]
            groups = [group for group in groups if floors.isdisjoint(group[0])]
            walls = [wall, *(each for _, own in met for each in own)]
            groups.append((floors.union(*(own for own, _ in met)), walls))
    groups.sort(key=lambda group: max(wall.end - wall.start for wall in group[1]))
    frames = (_Frame(list(floors), walls) for floors, walls in groups)
    return [frame for frame in frames if len(frame.sizes) > 2]


def _places(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where the rules are, and the ends of those that cross them, as a side may be open."""
    places = sorted({rule.at for rule in rules})
    low, high = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [low] * (low < places[0] - _NEAR) + places + [high] * (high > places[-1] + _NEAR)


def _edges(rules: list[Rule], own: list[float], other: list[float]) -> Iterator[tuple[int, int]]:
    """Each rule's number among its own places, with each stretch of the others that it passes."""
    middles = [(low + high) / 2 for low, high in itertools.pairwise(other)]
    for at, start, end in rules:
        passed = range(bisect.bisect(middles, start), bisect.bisect(middles, end))
        yield from itertools.product([bisect.bisect_left(own, at)], passed)
