"""Finding a quote that a person has pasted."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from unabridged.review.edited import EditedCell


class Finder:
    """Finds quotes whatever their white space, hyphens, quotation marks, ligatures and case."""

    def __init__(self, text: str) -> None:
        pieces = list(map(_plain, text))
        self._text = text
        self._bare = "".join(pieces)
        self._ends = list(accumulate(map(len, pieces)))

    def find(self, quote: str, cell: EditedCell) -> tuple[int, int] | None:
        """Of several, the one at the cell's offset or on its page, or else the first."""

        def distance(span: tuple[int, int]) -> tuple[bool, bool]:
            return span[0] != cell.start, 1 + self._text.count("\f", 0, span[0]) != cell.page

        if cell.start is not None and self._text.startswith(quote, cell.start):
            return cell.start, cell.start + len(quote)
        return min(self._all(skeleton(quote)), key=distance, default=None)

    def rest(self, quote: str) -> str:
        """What follows the longest start of it that is in the text, from the start of a word."""
        ends = range(len(quote) + 1)
        end = bisect_left(ends, True, key=lambda n: skeleton(quote[:n]) not in self._bare)
        return quote[quote.rfind(" ", 0, end) + 1 :]

    def _all(self, wanted: str) -> Iterator[tuple[int, int]]:
        for match in re.finditer(re.escape(wanted), self._bare):
            first, last = (bisect_right(self._ends, n) for n in (match.start(), match.end() - 1))
            yield first, last + 1


def clauses_in(quote: str) -> list[str]:
    """A person puts a blank line between two."""
    return list(filter(skeleton, re.split(r"\n\s*\n", quote)))


def skeleton(text: str) -> str:
    return "".join(map(_plain, text))


@cache
def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "CZ" or category == "Pd" or character == "\ufffd":
        return ""
    if category in ("Pi", "Pf") or character in "\"'`":
        return "'"
    return unicodedata.normalize("NFKD", character.casefold())
