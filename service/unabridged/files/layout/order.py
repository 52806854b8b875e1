"""Rows to reading order.

The order in which a page is drawn is nearly always right, so it stands, with two repairs: columns
that are drawn across the page, and values that are drawn apart from their labels.
"""

import bisect
import itertools
import re
from collections import defaultdict
from operator import attrgetter

from unabridged.files.layout.columns import flows, in_columns
from unabridged.files.layout.rows import TextRow, rows_of
from unabridged.files.layout.words import BLANK, Word, count_words

# Lengths are in ems.
_LEADING = 1.9
_BASE = attrgetter("base")
_LABEL = re.compile(rf"([:：$€£¥]|{BLANK.pattern})\s*$")
_OWN_LABEL = re.compile(rf"[^\W\d][:：]|{BLANK.pattern}")


def arrange(words: list[Word], angle: int) -> tuple[list[TextRow], bool]:
    """A page's rows in reading order, and whether columns may have been left side by side."""
    groups: defaultdict[int, list[Word]] = defaultdict(list, {angle: []})
    for word in words:
        groups[word.angle].append(word)
    ordered, is_doubtful = [], False
    for group in groups.values():
        rows = rows_of([word for word in group if not word.is_added])
        rows, doubt = in_columns(rows)
        is_doubtful |= doubt
        added = rows_of(word for word in group if word.is_added)
        ordered += _place_added(_place_values(_place_scripts(rows)), added)
    return ordered, is_doubtful


def _place_scripts(rows: list[TextRow]) -> list[TextRow]:
    """Move an exponent or a note's mark that is drawn apart to the word that it touches."""
    levels, moved = _Levels(rows), set[TextRow]()
    for row in rows:
        for host in levels.beside(row, 1) if len(row.words) == 1 and len(row.text) <= 4 else ():
            if host not in moved and _is_script_of(row, host):
                host.insert(row.words)
                moved.add(row)
                break
    return [row for row in rows if row not in moved]


def _is_script_of(row: TextRow, host: TextRow) -> bool:
    is_script = row.size < 0.9 * host.size and -0.3 < (row.base - host.base) / host.size < 0.6
    return is_script and any(abs(row.left - word.right) < 0.2 * host.size for word in host.words)


def _place_values(rows: list[TextRow]) -> list[TextRow]:
    """Move a row into another on its baseline, if the two belong together."""
    blocks: list[list[TextRow]] = []
    for row in rows:
        above = blocks[-1][-1] if blocks else None
        if above and above.overlaps(row) and 0 < above.base - row.base < _LEADING * row.size:
            blocks[-1].append(row)
        else:
            blocks.append([row])
    number = {row: n for n, block in enumerate(blocks) for row in block}
    wrapped = {
        row for block in blocks for row, below in itertools.pairwise(block) if _wraps(row, below)
    }
    levels, moved = _Levels(rows), set[TextRow]()
    for n, block in enumerate(blocks):
        hosts = [levels.left_of(row, moved) for row in block]
        if not any(hosts) or _is_prose(block):
            continue
        figures = [row for row, host in zip(block, hosts, strict=True) if host and _is_figure(row)]
        for row, host in zip(block, hosts, strict=True):
            if not host or host in moved or row in wrapped or _OWN_LABEL.search(row.text):
                continue
            label = "".join(word.text for word in host.words if word.left < row.left)
            is_loose = len(block) == 1 and abs(number[host] - n) > 1 and count_words(row.text) <= 4
            is_loose = is_loose and not _has_column_beside(host, rows)
            is_listed = len(figures) >= max(2, len(block) / 2) or is_loose
            if (
                _LABEL.search(label)
                or row.left < host.right + row.size / 2
                or (is_listed and host not in wrapped and not _is_prose(blocks[number[host]]))
            ):
                host.insert(row.words)
                moved.add(row)
    return [row for row in rows if row not in moved]


def _wraps(row: TextRow, below: TextRow) -> bool:
    return below.words[0].text[:1].islower() and len(row.words) >= 3


def _has_column_beside(host: TextRow, rows: list[TextRow]) -> bool:
    return sum(row.left > host.right and len(row.words) > 4 for row in rows) >= 2


def _is_prose(block: list[TextRow]) -> bool:
    num_wordy = sum(count_words(row.text) >= 4 for row in block)
    return num_wordy >= max(2, len(block) / 2) and flows(block)


def _is_figure(row: TextRow) -> bool:
    return sum(map(str.isdigit, row.text)) > sum(map(str.isalpha, row.text)) / 2


def _place_added(rows: list[TextRow], added: list[TextRow]) -> list[TextRow]:
    """Put what was filled in on the row of its label, or else under the row above it."""
    levels = _Levels(rows)
    for row in sorted(added, key=lambda row: (-row.base, row.left)):
        if level := levels.beside(row, 0.7):
            host = min(level, key=lambda each: max(each.left - row.right, row.left - each.right))
            host.insert(row.words)
            continue
        above = [other for other in rows if other.base > row.base]
        nearest = min(
            above,
            key=lambda other: (other.base - row.base) * (1 if other.overlaps(row) else 4),
            default=None,
        )
        rows.insert(rows.index(nearest) + 1 if nearest else 0, row)
        levels.add(row)
    return rows


class _Levels:
    """Finds the rows at one height."""

    def __init__(self, rows: list[TextRow]) -> None:
        self._rows = sorted(rows, key=_BASE)

    def add(self, row: TextRow) -> None:
        bisect.insort(self._rows, row, key=_BASE)

    def beside(self, row: TextRow, ems: float) -> list[TextRow]:
        start = bisect.bisect(self._rows, row.base - ems * row.size, key=_BASE)
        end = bisect.bisect(self._rows, row.base + ems * row.size, key=_BASE)
        return [other for other in self._rows[start:end] if other is not row]

    def left_of(self, row: TextRow, gone: set[TextRow]) -> TextRow | None:
        left = (x for x in self.beside(row, 0.45) if x.left < row.left and x not in gone)
        others = (x for x in left if 0.5 < x.size / row.size < 2)
        return max(others, key=lambda other: other.left, default=None)
