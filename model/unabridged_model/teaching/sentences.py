"""A document as sentences, each with its terms. Of its layout, only the outline has a say."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import decode, unit
from unabridged_model.teaching.items import Introductions
from unabridged_model.teaching.stems import stems_of
from unabridged_model.text.folding import Folded, fold
from unabridged_model.text.outline import Outline
from unabridged_model.text.passages import Passage
from unabridged_model.text.sentences import REACH, sentence_ends, without_mark

MAX_SENTENCE = 1400  # code points
PAIRS = 1 << 32  # terms from here up stand for two words in a row
HEADING_REACH = 6  # sentences
SLICE = 1024  # sentences that are scored at a time
STRETCH = 2**17  # code points that are cut into sentences at a time

_SETTLED = MAX_SENTENCE + REACH  # code points. Text further off does not move a sentence's ends.
_HEADING = 7, 59  # code points
_NON = re.compile(r"\bnon[-\u2010\u2011 ] ?", re.IGNORECASE)  # "non-exclusive" is not "exclusive"
_BREAKS = re.compile(r"[;；] ?"), re.compile(r"[,:，：] ?"), re.compile(" ")

Terms = NDArray[np.uint64]
T = TypeVar("T")

Sliced = Generator[None, None, T]
"""Work that stops between slices, where its caller may drop it or do something else first."""


def whole(work: Sliced[T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return cast("T", end.value)


@dataclass(frozen=True)
class Sentences:
    """It takes about as much memory as the text. `terms` and `vectors` take far more: slice it."""

    spans: NDArray[np.int64]  # [sentences, 2] in the document
    quotes: NDArray[np.int64]  # the same without headings and footnote marks, so some are empty
    lengths: NDArray[np.int64]  # in code points, with white space folded
    words: NDArray[np.uint32]  # the stems of all, in order. An item has its introduction's too.
    borders: NDArray[np.int64]  # [sentences + 1] among the words
    passages: NDArray[np.int64]  # of each, as a row of `passage_vectors`
    passage_vectors: NDArray[np.floating]  # [passages, dimensions], or [1, 0] without any
    outline: Outline  # of the whole document

    @classmethod
    def of(cls, text: str, passages: Sequence[Passage] = ()) -> "Sentences":
        return whole(cls.cut(text, passages))

    @classmethod
    def cut(cls, text: str, passages: Sequence[Passage] = ()) -> Sliced["Sentences"]:
        spans, lengths, sizes, words = array("q"), array("q"), array("q", [0]), array("I")
        outline, introductions, quotes = Outline.of(text), Introductions(), array("q")
        titles = [start for start, _ in outline.headings]
        for number, (folded, pieces) in enumerate(_cuts(outline.blanked(text), titles)):
            if number:
                yield
            places = folded.unfold(np.array(pieces, np.int64).reshape(-1, 2))
            spans.frombytes(places.tobytes())
            for (start, end), (first, last) in zip(pieces, places.tolist(), strict=True):
                last = without_mark(text, last)
                quotes.extend([min(outline.past_heading(first), last), last])
                sentence = folded.text[start:end]
                own = _words_of(f"{introductions.of(sentence)} {sentence}")
                words.frombytes(own.tobytes())
                lengths.append(end - start)
                sizes.append(len(own))
        places = np.asarray(spans, np.int64).reshape(-1, 2)
        rows = np.searchsorted([each.end for each in passages[:-1]], places.mean(axis=1))
        vectors: NDArray[np.floating] = np.empty((1, 0), np.float32)
        if passages:
            vectors = unit(np.array([decode(each.vector) for each in passages]))
        quoted, borders = np.asarray(quotes, np.int64).reshape(-1, 2), np.cumsum(sizes)
        stems = np.asarray(words)
        return cls(places, quoted, np.asarray(lengths), stems, borders, rows, vectors, outline)

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, part: slice) -> "Sentences":
        start, stop, _ = part.indices(len(self))
        if (start, stop) == (0, len(self)):
            return self
        return replace(
            self,
            spans=self.spans[part],
            quotes=self.quotes[part],
            lengths=self.lengths[part],
            borders=self.borders[start : stop + 1],
            passages=self.passages[part],
        )

    def in_slices(self, work: Callable[[slice], T]) -> Sliced[list[T]]:
        """The result for each slice of the sentences. Without any, there is still one slice."""
        results = []
        for start in range(0, max(len(self), 1), SLICE):
            if start:
                yield
            results.append(work(slice(start, min(start + SLICE, len(self)))))
        return results

    @cached_property
    def terms(self) -> Sequence[Terms]:
        return [_with_pairs(self.words[a:b]) for a, b in pairwise(self.borders.tolist())]

    @property
    def vectors(self) -> NDArray[np.floating]:
        """[sentences, dimensions]: those of their passages."""
        return self.passage_vectors[self.passages]

    @property
    def num_words(self) -> int:
        return int(self.borders[-1] - self.borders[0])

    def mean(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Over the sentences, of what is given as [passages, any]."""
        counts = np.bincount(self.passages, minlength=len(values))
        return np.asarray(counts @ values / max(len(self), 1), values.dtype)

    def around(self, scores: NDArray[np.floating]) -> tuple[NDArray[np.floating], ...]:
        """For each sentence, the scores of its heading, the one before and the one after, or 0.

        Its heading is the last short sentence, if that is not far back.
        """
        rows = np.arange(len(self))
        is_short = (self.lengths >= _HEADING[0]) & (self.lengths <= _HEADING[1])
        last = np.append(-1, np.maximum.accumulate(np.where(is_short, rows, -1)))[:-1]
        headings = np.where(rows - last <= HEADING_REACH, last, -1)
        padded = np.concatenate([scores, np.zeros_like(scores[:1])])
        return padded[headings], padded[rows - 1], padded[rows + 1]


def terms_of(text: str) -> Terms:
    """The stems of its words, then each pair of neighbours."""
    return _with_pairs(_words_of(text))


def _words_of(text: str) -> NDArray[np.uint32]:
    return stems_of(_NON.sub("non", text))


def _with_pairs(stems: NDArray[np.uint32]) -> Terms:
    words = stems.astype(np.uint64)
    return np.concatenate([words, (words[:-1] | np.uint64(1)) << np.uint64(32) | words[1:]])


def _cuts(text: str, titles: Sequence[int]) -> Iterator[tuple[Folded, list[tuple[int, int]]]]:
    """Stretches of the folded text, with the sentences in each that no later text can change."""
    parts, start, size = list[Folded](), 0, 0
    for stretch, part in fold([text]):
        parts += [part if parts else part.trimmed()] * bool(part.text)
        if (size := size + len(stretch)) >= STRETCH:
            pieces = _sentences(folded := Folded.join(parts), start, titles)
            settled = [each for each in pieces if each[0] + _SETTLED < len(folded.text)]
            yield folded, settled
            start = pieces[len(settled)][0] if pieces else start
            dropped = max(start - _SETTLED, 0)
            parts, start, size = [folded[dropped:]] * bool(parts), start - dropped, 0
    yield (folded := Folded.join(parts)), _sentences(folded, start, titles)


def _sentences(folded: Folded, start: int, titles: Sequence[int]) -> list[tuple[int, int]]:
    """A heading ends the sentence before it, even if no stop does."""
    text, ends = folded.text, set(sentence_ends(folded.text))
    if text:
        low, high = (bisect_left(titles, folded.places.item(n)) for n in (0, -1))
        ends.update(folded.locate(np.array(titles[low:high], np.int64)).tolist())
    borders = pairwise([start, *sorted(end for end in ends if end > start), len(text)])
    return [piece for each in borders for piece in _pieces(text, *each)]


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
