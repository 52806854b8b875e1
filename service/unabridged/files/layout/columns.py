"""Columns of prose that are drawn row by row across the page."""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterator

from unabridged.files.layout.rows import TextRow, gaps_between
from unabridged.files.layout.words import RIGHT_TO_LEFT, count_words

_MAX_GUTTERS = 12
# Lengths are in ems.
_GUTTER = 0.7
_MIN_COLUMN = 4
_BAND_GAP = 3


def in_columns(rows: list[TextRow]) -> tuple[list[TextRow], bool]:
    """The rows column by column, and whether some columns may have been left side by side."""
    gutters, tried, is_doubtful = _gutters(rows), set[float](), False
    while gutters and len(tried) < _MAX_GUTTERS:
        tried.add(x := gutters.pop(0))
        parted, doubt = _part_columns(rows, x)
        is_doubtful |= doubt
        if parted != rows:  # which may lay another gutter bare
            rows, gutters = parted, [x for x in _gutters(parted) if x not in tried]
    return rows, is_doubtful


def _gutters(rows: list[TextRow]) -> list[float]:
    """Where several lines start that have text to their left."""
    starts: Counter[int] = Counter()
    for previous, row in itertools.pairwise([*rows[:1], *rows]):
        if row.left > previous.right > previous.left + _MIN_COLUMN * row.size:
            starts[round(row.left)] += 1
        for before, word in itertools.pairwise(row.words):
            is_apart = word.left - before.right > _GUTTER * word.size
            if is_apart and before.left - row.left > _MIN_COLUMN * word.size:
                starts[round(word.left)] += 1
    near = {x: sum(starts[x + step] for step in range(4)) for x in starts}
    commonest = sorted(near, key=near.__getitem__)[-_MAX_GUTTERS:]
    return sorted(x - 1.5 for x in commonest if near[x] >= 3)


def _part_columns(rows: list[TextRow], x: float) -> tuple[list[TextRow], bool]:
    ordered, is_doubtful = [], False
    for band in _bands(rows, x):
        if len(band) < 3:
            ordered += band
            continue
        sides = [
            [w for w in row.words if (w.left >= x) == is_right]
            for row in band
            for is_right in (False, True)
        ]
        left, right = ([TextRow.of(words) for words in sides[n::2] if words] for n in (0, 1))
        switches = len(list(itertools.groupby(n % 2 for n, words in enumerate(sides) if words)))
        cells = [list(map(_first_cell, side)) for side in (left, right)] if switches >= 5 else []
        if cells and all(map(_is_full, cells)) and _are_apart(left, right):
            verdicts = list(map(flows, cells))
            if all(verdicts):
                is_reversed = all(RIGHT_TO_LEFT.search(side[0].text) for side in (left, right))
                band = right + left if is_reversed else left + right
            is_doubtful |= any(verdicts) and not all(verdicts) and switches >= 10
        ordered += band
    return ordered, is_doubtful


def _bands(rows: list[TextRow], x: float) -> Iterator[list[TextRow]]:
    """Stretches of rows that go down the page and leave a gutter free."""
    band: list[TextRow] = []
    for row in rows:
        is_free = not any(
            word.left < x < word.right + _GUTTER * word.size / 2 for word in row.words
        )
        if band and not (is_free and -0.8 < (band[-1].base - row.base) / row.size < _BAND_GAP):
            yield band
            band = []
        if is_free:
            band.append(row)
        else:
            yield [row]
    yield band


def _first_cell(row: TextRow) -> TextRow:
    gaps = gaps_between(row.words)
    widest = max(row.size, 2.2 * min(gaps, default=0))
    return TextRow.of(row.words[: next((n for n, gap in enumerate(gaps, 1) if gap > widest), None)])


def _is_full(lines: list[TextRow]) -> bool:
    """Whether most lines fill their column with words, as the cells of a table seldom do."""
    widths = [line.right - line.left for line in lines]
    is_wordy = statistics.median(count_words(line.text) for line in lines) >= 3
    return is_wordy and statistics.median(widths) > 0.7 * max(widths)


def _are_apart(left: list[TextRow], right: list[TextRow]) -> bool:
    """In justified or typewritten text, the spaces of a few lines can line up by chance."""
    pairs = (pair for row in left + right for pair in itertools.pairwise(row.words))
    spaces = [after.left - before.right for before, after in pairs if after.before]
    gutter = min(row.left for row in right) - max(row.right for row in left)
    return gutter > statistics.median(spaces or [0]) * (2.2 if len(right) > 6 else 3.5)


def flows(lines: list[TextRow]) -> bool:
    """Whether sentences go on from line to line, as they do not between the rows of a table."""
    texts = [line.text for line in lines]
    if texts[0][:1].islower() and all(text[:1].islower() and "." not in text for text in texts):
        return False
    if any(text.lower() != text.upper() and text != text.upper() for text in texts):
        return sum(text[:1].islower() for text in texts[1:]) >= 0.3 * (len(texts) - 1)
    widths = [line.right - line.left for line in lines]  # without small letters, by how full
    widest = max(widths)
    return sum(width > 0.85 * widest for width in widths) >= 0.7 * len(lines)
