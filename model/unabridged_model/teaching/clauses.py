"""A taught model of clauses: it scores each sentence for each label, and cuts spans from that."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from unabridged_model.teaching.sentences import HEADING_REACH, Sentences, Sliced
from unabridged_model.teaching.vocabulary import Vocabulary

THRESHOLD = 0.5  # of scores, which are shifted so that this is the fitted one
MAX_SPAN = 1500  # code points, with white space folded
NUM_PARTS = 10  # of a document, for where a label tends to be

SIGNALS = "words", "heading", "before", "after", "length", "name", "place", "vector"

_USUAL_LENGTH = 250

Scores = NDArray[np.floating]


@dataclass(frozen=True)
class ClauseHead:
    """A linear score of each sentence's terms, which is then mixed with its circumstances."""

    vocabulary: Vocabulary
    weights: Scores  # [terms, labels]
    floor: Scores  # [labels]: the score of no terms. A usual sentence scores 0, and a clause 2.
    names: Scores  # [terms, labels]: the terms of each label's own name
    places: Scores  # [NUM_PARTS, labels]: log-odds
    directions: Scores  # [dimensions, labels], among vectors
    mix: Scores  # [signals]
    bias: Scores  # [labels]

    def log_odds(self, sentences: Sentences) -> Sliced[Scores]:
        """[sentences, labels]"""
        total = np.zeros((len(sentences), len(self.bias)), np.float32)
        parts, meaning = parts_of(sentences), self._meaning(sentences)

        def score(rows: slice) -> None:
            first = max(rows.start - HEADING_REACH, 0)
            near, own = slice(first, rows.stop + 1), slice(rows.start - first, rows.stop - first)
            total[rows] = self.bias
            signals = self._signals(sentences[near], parts[near], meaning)
            for weight, signal in zip(self.mix, signals, strict=True):
                total[rows] += weight * signal[own]

        yield from sentences.in_slices(score)
        return total

    def signals(self, sentences: Sentences) -> list[Scores]:
        """Those of `SIGNALS`, each as [sentences, labels or 1]."""
        return self._signals(sentences, parts_of(sentences), self._meaning(sentences))

    def _signals(self, some: Sentences, parts: NDArray[np.int64], meaning: Scores) -> list[Scores]:
        matrix = self.vocabulary.matrix(some.terms)
        words, named = matrix @ self.weights + self.floor, matrix @ self.names
        length = np.log(some.lengths / _USUAL_LENGTH)[:, None]
        return [
            words,
            *some.around(words),
            length,
            named,
            self.places[parts],
            meaning[some.passages],
        ]

    def _meaning(self, sentences: Sentences) -> Scores:
        """[passages, labels], against the document's mean."""
        meaning = sentences.passage_vectors[:, : len(self.directions)] @ self.directions
        return np.asarray(meaning - sentences.mean(meaning))


def parts_of(sentences: Sentences) -> NDArray[np.int64]:
    """Which tenth of the document each sentence starts in."""
    ends = np.cumsum(sentences.lengths)
    return np.asarray(NUM_PARTS * (ends - sentences.lengths) // ends.max(initial=1))


def best_spans(
    sentences: Sentences, scores: Scores, least: float, count: int | None
) -> Iterator[tuple[int, int, float]]:
    """The start, end and score of each span, the best first.

    A span grows from its best sentence over the neighbours that reach `THRESHOLD`, so `least`
    changes which spans are given, but never their borders. It never crosses a heading, and a
    heading that is a sentence by itself gives its score to the one below it.
    """
    starts, ends = sentences.quotes.T
    is_heading, has_heading = starts == ends, starts > sentences.spans[:, 0]
    scores = np.maximum(scores, np.append(0, (scores * is_heading)[:-1]).astype(scores.dtype))

    def spans() -> Iterator[tuple[int, int, float]]:
        is_free = ~is_heading
        for row in np.argsort(-scores, kind="stable"):
            if scores[row] < least:
                return
            if not is_free[row]:
                continue
            first, last, room = row, row, MAX_SPAN - sentences.lengths[row]
            while near := [
                each
                for each in (first - 1, last + 1)
                if 0 <= each < len(scores)
                and is_free[each]
                and not has_heading[max(each, first)]
                and scores[each] >= THRESHOLD
                and sentences.lengths[each] < room
            ]:
                taken = max(near, key=scores.item)
                first, last = min(first, taken), max(last, taken)
                room -= sentences.lengths[taken] + 1
            is_free[first : last + 1] = False
            yield starts.item(first), ends.item(last), scores.item(row)

    return islice(spans(), count)
