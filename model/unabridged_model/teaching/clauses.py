"""A taught model of clauses: it scores each sentence for each label, and cuts spans from that."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.vocabulary import Vocabulary

THRESHOLD = 0.5  # of scores, which are shifted so that this is the fitted one
MAX_SPAN = 1500  # code points, with white space folded
NUM_PARTS = 10  # of a document, for where a label tends to be

SIGNALS = "words", "heading", "before", "after", "length", "name", "place", "vector"

_BLOCK = 2048  # sentences whose signals are held at once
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

    def log_odds(self, sentences: Sentences) -> Scores:
        """[sentences, labels]"""
        total = np.zeros((len(sentences), len(self.bias)), np.float32) + self.bias
        for weight, signal in zip(self.mix, self.signals(sentences), strict=True):
            total += weight * signal
        return total

    def signals(self, sentences: Sentences) -> list[Scores]:
        """Those of `SIGNALS`, each as [sentences, labels or 1]."""
        starts = range(0, max(len(sentences), 1), _BLOCK)
        blocks = (self.vocabulary.matrix(sentences.terms[n : n + _BLOCK]) for n in starts)
        products = [(block @ self.weights, block @ self.names) for block in blocks]
        words, named = (np.concatenate(each) for each in zip(*products, strict=True))
        words += self.floor
        length = np.log(sentences.lengths / _USUAL_LENGTH)[:, None]
        meaning = sentences.vectors[:, : len(self.directions)] @ self.directions
        meaning -= meaning.sum(axis=0) / max(len(meaning), 1)
        places = self.places[parts_of(sentences)]
        return [words, *sentences.around(words), length, named, places, meaning]


def parts_of(sentences: Sentences) -> NDArray[np.int64]:
    """Which tenth of the document each sentence starts in."""
    ends = np.cumsum(sentences.lengths)
    return np.asarray(NUM_PARTS * (ends - sentences.lengths) // ends.max(initial=1))


def best_spans(
    sentences: Sentences, scores: Scores, least: float, count: int | None
) -> Iterator[tuple[int, int, float]]:
    """The start, end and score of each span, the best first.

    A span grows from its best sentence over the neighbours that reach `THRESHOLD`, so `least`
    changes which spans are given, but never their borders.
    """

    def spans() -> Iterator[tuple[int, int, float]]:
        is_free = np.ones(len(scores), bool)
        for row in np.argsort(-scores, kind="stable").tolist():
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
                and scores[each] >= THRESHOLD
                and sentences.lengths[each] < room
            ]:
                taken = max(near, key=scores.item)
                first, last = min(first, taken), max(last, taken)
                room -= sentences.lengths[taken] + 1
            is_free[first : last + 1] = False
            yield sentences.spans.item(first, 0), sentences.spans.item(last, 1), scores.item(row)

    return islice(spans(), count)
