"""Words to rows: what stands on one baseline, spelt with its spaces, exponents and note marks."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from unabridged.files.layout.words import BLANK, RIGHT_TO_LEFT, Word
from unabridged.files.typography import Look, marked, resolve

_PLAIN = Look.PLAIN  # an enum's attribute is slow to get
# Lengths are in ems.
CELL_GAP = 1.5
_WORD_GAP = 0.2
_VALUE_GAP = 0.07
_DOUBLED = re.compile(r"[ \t]{2,}")  # around what was struck out
_TWO_VALUES = re.compile(r"[\d%)][\d$€£¥(A-Z]|[a-z][\dA-Z]")


@dataclass(slots=True, eq=False)
class TextRow:
    words: list[Word]
    base: float
    size: float
    left: float
    right: float

    @classmethod
    def of(cls, words: list[Word]) -> "TextRow":
        main = words[0]
        if any(word.size != main.size for word in words[1:3]):  # a note's mark, or a large initial
            main = max(words[:4], key=lambda word: word.size**2 * min(len(word.text), 12))
        first, last = words[0], words[-1]  # either may be leftmost, in right-to-left text
        left, right = min(first.left, last.left), max(first.right, last.right)
        return cls(words, main.base, main.size, left, right)

    @property
    def text(self) -> str:
        """Roughly, and quickly."""
        return "".join([word.before + word.text for word in self.words]).strip()

    def overlaps(self, other: "TextRow") -> bool:
        return self.left < other.right and other.left < self.right

    def insert(self, words: list[Word]) -> None:
        """Each cell of them at its place along the row."""
        cuts = [n for n, gap in enumerate(gaps_between(words), 1) if gap > words[n].size]
        for start, end in itertools.pairwise([0, *cuts, len(words)]):
            self._insert_cell(words[start:end])

    def _insert_cell(self, words: list[Word]) -> None:
        """Not into the middle of text that runs under it."""
        own, index = self.words, 0
        while index < len(own) and (
            own[index].left < words[0].left
            or (own[index].left < words[-1].right - 1 and not BLANK.match(own[index].text))
        ):
            index += 1
        if index and BLANK.match(own[index - 1].text):
            words[-1].right = max(words[-1].right, own[index - 1].right)
        own[index:index] = words
        self.left, self.right = min(self.left, words[0].left), max(self.right, words[-1].right)

    def spell(self) -> str:
        parts, previous, was = [], None, _PLAIN
        for word, look in zip(self.words, _looks(self.words), strict=True):
            if previous:
                gap = word.left - previous.right
                is_usual = word.before == " " and not look and 0 < gap < word.size
                parts.append(" " if is_usual else _separator(previous, word, look, was))
            parts.append(marked(word.text, look) if look else word.text)
            previous, was = word, look
        return _DOUBLED.sub(_widest, resolve("".join(parts))).strip()


def rows_of(words: Iterable[Word]) -> list[TextRow]:
    """Words that are drawn one after another on one baseline are a row."""
    chains: list[list[Word]] = []
    main = None
    for word in words:
        if main and word.base == main.base and word.left > main.left and not word.is_added:
            chains[-1].append(main := word)
        elif main and _continues(chains[-1][-1], main, word):
            chains[-1].append(word)
            main = word if word.size > 0.9 * main.size and not _look(word, main) else main
        else:
            chains.append([main := word])
    rows: list[TextRow] = []
    for row in map(TextRow.of, chains):
        is_level = rows and abs(rows[-1].base - row.base) < 0.3 * min(row.size, rows[-1].size)
        if is_level and rows[-1].words[0].is_added == row.words[0].is_added:
            rows[-1].insert(row.words)
        else:
            rows.append(row)
    return rows


def gaps_between(words: list[Word]) -> list[float]:
    return [after.left - before.right for before, after in itertools.pairwise(words)]


def _widest(gap: re.Match[str]) -> str:
    return min(gap[0])


def _continues(last: Word, main: Word, word: Word) -> bool:
    size, shift = max(main.size, word.size), abs(word.base - main.base)
    if word.is_added != last.is_added or shift > 0.7 * size:
        return False
    gap = (word.left - last.right) / size
    if shift > 0.4 * min(main.size, word.size):  # an exponent, or else another line
        return -1.5 < gap < 0.6 and word.left > main.left
    return gap > -1.5 or bool(RIGHT_TO_LEFT.search(main.text + last.text + word.text))


def _looks(words: list[Word]) -> list[Look]:
    looks, main = [_PLAIN], words[0]
    if len(words) > 1 and words[0].size < 0.9 * words[1].size:  # a note that starts with its mark
        if words[1].left - words[0].right < words[1].size:
            looks[0] = _look(words[0], words[1])
        main = words[1]
    for previous, word in itertools.pairwise(words):
        look = _PLAIN
        if word.base != main.base and word.left - previous.right < 0.45 * main.size:
            look = _look(word, main)
            # Text of the same size that is merely out of line has a space before it.
            if word.size > 0.9 * main.size and word.before:
                look = _PLAIN
        looks.append(look)
        main = main if look else word
    return looks


def _look(word: Word, main: Word) -> Look:
    shift, ratio = (word.base - main.base) / main.size, word.size / main.size
    if word.is_added or main.is_added or not 0.4 < ratio < 1.05:
        return _PLAIN
    if shift > (0.15 if ratio < 0.9 else 0.25):
        return Look.RAISED
    return Look.LOWERED if shift < -0.06 and ratio < 0.9 else _PLAIN


def _separator(previous: Word, word: Word, look: Look, was: Look) -> str:
    size = max(previous.size, word.size)
    gap = max(word.left - previous.right, previous.left - word.right) / size
    if gap > CELL_GAP or word.before == "\t":
        return "\t"
    if look and not was and gap < _WORD_GAP:  # PDFium may take the change of height for a space
        return ""
    if word.before or gap > _WORD_GAP:
        return " "
    if look or was:
        return ""
    if word.is_added or previous.is_added or BLANK.match(previous.text):
        return " " * (word.span.start != previous.span.stop)
    pair = previous.text[-1:] + word.text[:1]
    is_apart = gap > _VALUE_GAP or gap < -0.3 or abs(word.base - previous.base) > 0.2 * word.size
    is_spaced_out = len(previous.text) == len(word.text) == 1 and gap > 0
    return " " if is_apart and not is_spaced_out and _TWO_VALUES.match(pair) else ""
