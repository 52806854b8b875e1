"""A row's words in the groups that stand apart, each of which may be a table's cell."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from unabridged.files.layout.rows import CELL_GAP, TextRow
from unabridged.files.layout.words import WRAP, Word
from unabridged.files.tables.cells import CURRENCY, Row, is_figure

_FIGURE_GAP = 0.7  # ems; a space is about 0.3, or 0.6 in typewriting
_SIGN = re.compile(rf"\(?{CURRENCY}\(?")
_CLOSING = re.compile(r"[)%]+")
_WORD = re.compile(r"(?:^|[ (])[^\W\d_]{3}|[\u2e80-\ud7af]")
_BROKEN = re.compile(r"(?<=\w[-‐\xad])\n")


@dataclass(slots=True, eq=False)
class Piece:
    text: str
    left: float
    right: float


def pieces_of(row: TextRow) -> list[Piece]:
    """A currency's sign goes with its figure, however far apart they are."""
    groups = [row.words[:1]]
    for before, word in itertools.pairwise(row.words):
        if abs(word.left - before.right) < _FIGURE_GAP * word.size and word.before != "\t":
            groups[-1].append(word)
            continue
        is_sign = len(groups[-1]) == 1 and _SIGN.fullmatch(before.text) and is_figure(word.text)
        if (is_sign and word.before != "\t") or not _are_apart(before, word):
            groups[-1].append(word)
        else:
            groups.append([word])
    pieces = []
    for words in groups:
        text = TextRow.of(words).spell()
        text = text.replace("\t", "").replace(" ", "", 1) if _is_signed(words) else text
        left, right = min(word.left for word in words), max(word.right for word in words)
        pieces += [Piece(text.replace("\t", " "), left, right)] * bool(text)
    return sorted(pieces, key=lambda piece: piece.left)


def wrapped(lines: list[TextRow]) -> str:
    """The text of one cell."""
    return joined([" ".join(piece.text for piece in pieces_of(line)) for line in lines])


def joined(lines: list[str]) -> str:
    return _BROKEN.sub(WRAP, "\n".join(filter(None, lines)))


def is_tabular(rows: Sequence[Row]) -> bool:
    """Most rows have a word or are full of numbers, unlike the labels of a chart or a formula."""
    full = [[cell.text for cell in row] for row in rows if len(row) > 1]
    widest = max(map(len, full), default=0)
    num_good = sum(
        any(map(_WORD.search, row))
        or (len(row) >= widest - 1 and all(re.search(r"\d", text) for text in row))
        for row in full
    )
    has_word = any(_WORD.search(text) for row in full for text in row)
    return has_word and len(full) > 1 and num_good >= max(0.6 * len(full), 1)


def is_split(row: TextRow) -> bool:
    """Quickly, whether it may have several pieces."""
    return any(
        word.before == "\t" or abs(word.left - before.right) > _FIGURE_GAP * word.size
        for before, word in itertools.pairwise(row.words)
    )


def _is_signed(words: list[Word]) -> bool:
    return len(words) == 2 and bool(_SIGN.fullmatch(words[0].text)) and is_figure(words[1].text)


def _are_apart(before: Word, word: Word) -> bool:
    gap = max(word.left - before.right, before.left - word.right) / max(before.size, word.size)
    if word.before == "\t" or gap > CELL_GAP:
        return True
    if _CLOSING.fullmatch(word.text) or gap <= _FIGURE_GAP:
        return False
    return _is_entry(word.text) and (_is_entry(before.text) or gap > 1)


def _is_entry(text: str) -> bool:
    return is_figure(text) or text.isdecimal() or bool(_SIGN.fullmatch(text))
