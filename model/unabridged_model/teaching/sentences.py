"""A document as sentences, each with its terms. Its layout has no say in either."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import decode, unit
from unabridged_model.search.words import find_terms
from unabridged_model.text.folding import Folded
from unabridged_model.text.passages import Passage
from unabridged_model.text.sentences import sentence_ends

MAX_SENTENCE = 1400  # code points
PAIRS = 1 << 32  # terms from here up stand for two words in a row

_HEADING = 7, 59  # code points
_HEADING_REACH = 6  # sentences
_NON = re.compile(r"\bnon[-\u2010\u2011 ] ?", re.IGNORECASE)  # "non-exclusive" is not "exclusive"
_BREAKS = re.compile(r"[;；] ?"), re.compile(r"[,:，：] ?"), re.compile(" ")

Terms = NDArray[np.uint64]


@dataclass(frozen=True)
class Sentences:
    spans: NDArray[np.int64]  # [sentences, 2] in the document
    lengths: NDArray[np.int64]  # in code points, with white space folded
    terms: Sequence[Terms]
    vectors: NDArray[np.floating]  # [sentences, dimensions]: those of their passages, if any

    @classmethod
    def of(cls, text: str, passages: Sequence[Passage] = ()) -> "Sentences":
        folded = Folded.of(text)
        borders = pairwise([0, *sentence_ends(folded.text), len(folded.text)])
        pieces = [piece for each in borders for piece in _pieces(folded.text, *each)]
        own = np.array(pieces, np.int64).reshape(-1, 2)
        spans, vectors = folded.unfold(own), np.empty((len(own), 0), np.float32)
        if passages:
            rows = np.searchsorted([each.end for each in passages[:-1]], spans.mean(axis=1))
            vectors = unit(np.array([decode(each.vector) for each in passages]))[rows]
        terms = [terms_of(folded.text[start:end]) for start, end in pieces]
        return cls(spans, own[:, 1] - own[:, 0], terms, vectors)

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, part: slice) -> "Sentences":
        return Sentences(self.spans[part], self.lengths[part], self.terms[part], self.vectors[part])

    @property
    def num_words(self) -> int:
        return sum((len(each) + 1) // 2 for each in self.terms)

    def around(self, scores: NDArray[np.floating]) -> tuple[NDArray[np.floating], ...]:
        """For each sentence, the scores of its heading, the one before and the one after, or 0.

        Its heading is the last short sentence, if that is not far back.
        """
        rows = np.arange(len(self))
        is_short = (self.lengths >= _HEADING[0]) & (self.lengths <= _HEADING[1])
        last = np.append(-1, np.maximum.accumulate(np.where(is_short, rows, -1)))[:-1]
        headings = np.where(rows - last <= _HEADING_REACH, last, -1)
        padded = np.concatenate([scores, np.zeros_like(scores[:1])])
        return padded[headings], padded[rows - 1], padded[rows + 1]


def terms_of(text: str) -> Terms:
    """The stems of its words, then each pair of neighbours."""
    words = find_terms(_NON.sub("non", text))[0].astype(np.uint64)
    return np.concatenate([words, (words[:-1] | np.uint64(1)) << np.uint64(32) | words[1:]])


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A sentence without the space before it. One that is too long is cut at its best break."""
    while (start := start + text.startswith(" ", start)) < end:
        stop = end
        if end - start > MAX_SENTENCE:
            low, high = start + MAX_SENTENCE // 4, start + MAX_SENTENCE
            ends = ([x.end() for x in each.finditer(text, low, high)] for each in _BREAKS)
            stop = next((each[-1] for each in ends if each), high)
        yield start, stop - (text[stop - 1] == " ")
        start = stop
