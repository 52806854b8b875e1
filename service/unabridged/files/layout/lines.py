"""A page's rows as lines of text, with its tables as grids."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from unabridged.files.layout.rows import TextRow
from unabridged.files.layout.ruled import ruled_tables
from unabridged.files.layout.unruled import unruled_tables
from unabridged.files.layout.words import Rule
from unabridged.files.tables.cells import Row
from unabridged.files.tables.writing import table_lines

_MAX_PITCH = 2.6  # ems; a row in the margin that is further from the others is a header or footer


def with_tables(
    rows: list[TextRow],
    angle: int = 0,
    across: Sequence[Rule] = (),
    down: Sequence[Rule] = (),
    marginal: Collection[TextRow] = (),
) -> Iterator[TextRow | str]:
    """The rows that are in no table, and each table's lines with an empty one on either side."""
    upright = [row for row in rows if row.words[0].angle == angle]
    items: list[TextRow | list[Row]] = list(rows)
    for table, words in ruled_tables(upright, across, down) if across and down else ():
        inside = [isinstance(x, TextRow) and not words.isdisjoint(x.words) for x in items]
        if all(
            item in marginal
            for item in itertools.compress(items, inside)
            if isinstance(item, TextRow)
        ):
            continue
        rest: list[TextRow | list[Row]] = []
        for item, is_inside in zip(items, inside, strict=True):
            if not (is_inside and isinstance(item, TextRow)):
                rest.append(item)
            elif outside := [word for word in item.words if word not in words]:
                rest.append(TextRow.of(outside))
        rest.insert(inside.index(True), table)
        items = rest
    apart = {row for row in marginal if _stands_apart(row, upright)}
    for is_upright, group in itertools.groupby(
        items,
        lambda item: (
            isinstance(item, TextRow) and item.words[0].angle == angle and item not in apart
        ),
    ):
        run = list(group)
        own = [item for item in run if is_upright and isinstance(item, TextRow)]
        for table, taken in unruled_tables(own):
            if not all(row in marginal for row in taken):
                start = run.index(taken[0])
                run[start : start + len(taken)] = [table]
        for item in run:
            yield from [item] if isinstance(item, TextRow) else ["", *table_lines(item), ""]


def _stands_apart(row: TextRow, rows: list[TextRow]) -> bool:
    return all(not 0.5 < abs(other.base - row.base) / row.size < _MAX_PITCH for other in rows)


def page_text(lines: Sequence[str]) -> str:
    """With a line end after each line, and one empty line between two tables."""
    pairs = itertools.pairwise([None, *lines])
    return "".join(f"{line}\n" for before, line in pairs if line or before != "")
