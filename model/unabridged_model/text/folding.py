"""Text without its layout: one space between words, and no invisible characters.

A gap is a run of white space and invisible characters. It becomes one space or nothing, by what it
holds and by the character on each side. Characters are listed here, and not asked of Python's
Unicode tables, so that a bundle reads alike on every version.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

JOINERS = "\u200c\u200d"
_STRETCH = 8192  # code points folded at a time
# Stands for what lies before a text. As a digit that is no sign, it keeps any space that could be.
_START = "\U0001d7ce"
_PLAIN = re.compile("[!-~]++(?: [!-~]++){0,200}+")  # as most short texts are: nothing to fold

_SPACE, _LINE_END, _INVISIBLE, _SOFT_HYPHEN, _JOINER, _JOINS, _UNSPACED, _WIDE_STOP, _SIGN = (
    1 << bit for bit in range(9)
)
_DIGIT = 1 << 9
_CODE_POINTS = {
    _SPACE: "9-d 1c-20 85 a0 1680 2000-200a 2028-2029 202f 205f 3000",
    _LINE_END: "a-d 85 2028-2029",
    # Controls, the soft hyphen, zero-width and direction marks, and the byte order mark.
    _INVISIBLE: "0-8 e-1b 7f-84 86-9f ad 61c 200b-200f 202a-202e 2060-2064 2066-206f feff",
    _SOFT_HYPHEN: "ad",
    _DIGIT: "30-39 1d7ce-1d7ff",
    _JOINER: "200c-200d",
    # A joiner after these is spelling: Arabic and its kin, Indic scripts, Myanmar, Khmer,
    # Mongolian, and emoji.
    _JOINS: "600-61b 61d-dff 1000-109f 1780-18af 2190-2bff fb50-fdff fe0f fe70-fefc 1f000-1faff",
    # Chinese and Japanese, and their punctuation, which brings its own room.
    _UNSPACED: "3005-3007 3040-312f 31f0-31ff 3400-9fff f900-faff ff66-ff9f 20000-323af",
    _WIDE_STOP: "3001-3003 3008-3011 3014-301f ff01 ff08-ff09 ff0c ff1a-ff1b ff1f ff61-ff64",
    # Digits, punctuation and signs, which those languages share with others.
    _SIGN: "21-40 5b-60 7b-7e a1-a9 b0-b1 b7 d7 2010-2027 2030-205e 20a0-20cf 2103 2460-24ff "
    "ff01-ff65 ffe0-ffe6",
}


def _kinds() -> NDArray[np.uint16]:
    kinds = np.zeros(0x110000, np.uint16)
    for kind, ranges in _CODE_POINTS.items():
        for each in ranges.split():
            first, _, last = each.partition("-")
            kinds[int(first, 16) : int(last or first, 16) + 1] |= kind
    return kinds


_KINDS = _kinds()


@dataclass(frozen=True)
class Folded:
    """A text as the tokenizer gets it, and the way back to the document."""

    text: str
    places: NDArray[np.int64]  # of each character in the document; a space is at its gap's last

    @classmethod
    def of(cls, text: str, origin: int = 0, *, keep_layout: bool = False) -> "Folded":
        """Of a text that starts at `origin` in its document."""
        if keep_layout:
            return cls(text, np.arange(origin, origin + len(text)))
        return cls.join([part for _, part in fold([text], origin)]).trimmed()

    @classmethod
    def join(cls, parts: Sequence["Folded"]) -> "Folded":
        places = np.concatenate([np.empty(0, np.int64), *(part.places for part in parts)])
        return cls("".join(part.text for part in parts), places)

    def __getitem__(self, part: slice) -> "Folded":
        return Folded(self.text[part], self.places[part])

    def trimmed(self) -> "Folded":
        return self[1:] if self.text.startswith(" ") else self

    def locate(self, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
        """Offsets in the document, as offsets in this text."""
        return np.searchsorted(self.places, offsets)

    def unfold(self, spans: NDArray[np.int64]) -> NDArray[np.int64]:
        """[spans, 2] of this text, in the document: from a first character to a last one."""
        found = self.places.take(spans - (0, 1), mode="clip")
        found[:, 1] += 1
        if (is_empty := spans[:, 0] >= spans[:, 1]).any():
            found[is_empty, 0] = found[is_empty, 1]
        return found


def fold(chunks: Iterable[str], origin: int = 0) -> Iterator[tuple[str, Folded]]:
    """Each stretch of a text, and what it adds to the folded text, however the text is divided.

    A gap is settled by the character after it, so the text's last gap adds nothing.
    """
    held = _START  # the last visible character, and what matters of the open gap after it
    for chunk in chunks:
        for first in range(0, len(chunk), _STRETCH):
            stretch = chunk[first : first + _STRETCH]
            text = held + stretch
            folded, last = _fold(text)
            yield stretch, Folded(folded.text, folded.places + (origin - len(held)))
            held = text[last] + "".join(dict.fromkeys(text[last + 1 :]))
            origin += len(stretch)


def _fold(text: str) -> tuple[Folded, int]:
    """What follows the first character, which is visible. Also where the last visible one is."""
    if _PLAIN.fullmatch(text, 1):
        return Folded(text[1:], np.arange(1, len(text))), len(text) - 1
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4").copy()
    kinds = _KINDS.take(codes)
    is_kept = kinds & (_SPACE | _INVISIBLE) == 0
    is_kept[1:] |= (kinds[1:] & _JOINER > 0) & (kinds[:-1] & _JOINS > 0)
    is_kept[0] = True
    edges = np.flatnonzero(is_kept[1:] != is_kept[:-1]) + 1
    last = int(edges[-1] if len(edges) % 2 else len(text)) - 1
    starts, ends = edges[: len(edges) // 2 * 2].reshape(-1, 2).T  # of the gaps that are closed

    def first(kind: int) -> NDArray[np.int64]:
        """Where the first such character is, from each gap's start on."""
        found = np.append(np.flatnonzero(kinds & kind > 0), len(text))
        return found[np.searchsorted(found, starts)]

    holds = np.bitwise_or.reduceat(kinds, edges)[::2][: len(starts)]
    is_space = holds & _SPACE > 0
    before, after = kinds[starts - 1], kinds[ends]
    if (holds & _SOFT_HYPHEN).any():  # before a line wrap, it joins the halves of a word
        is_space &= (first(_SOFT_HYPHEN) > first(_SPACE)) | (holds & _LINE_END == 0)
        is_space |= (holds & _SOFT_HYPHEN > 0) & (before & after & _DIGIT > 0)  # but never numbers
    is_space &= (before | after) & _WIDE_STOP == 0
    for one, other in ((before, after), (after, before)):
        is_space &= (one & _UNSPACED == 0) | (other & (_UNSPACED | _SIGN) == 0)

    spaces = ends[is_space] - 1
    codes[spaces], is_kept[spaces] = ord(" "), True
    places = np.flatnonzero(is_kept)[1:]
    return Folded(codes[places].tobytes().decode("utf-32-le"), places), last
