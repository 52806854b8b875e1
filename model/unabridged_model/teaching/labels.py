"""A taught model of document labels: a linear score of its terms, weighed by where they stand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import unit
from unabridged_model.teaching.clauses import Scores
from unabridged_model.teaching.sentences import Sentences, Sliced
from unabridged_model.teaching.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class LabelHead:
    vocabulary: Vocabulary
    reach: Scores  # [2]: how many words from the start and from the end a word counts for half
    weights: Scores  # [terms, labels]
    directions: Scores  # [dimensions, labels], among vectors
    bias: Scores  # [labels]

    def weigh(self, sentences: Sentences) -> Sliced[tuple[NDArray[np.float64], Scores]]:
        """The document's logits, and each sentence's share of them as [sentences, labels]."""
        totals, row, vector = yield from pool(self.vocabulary, self.reach, sentences)
        parts = row / np.maximum(totals, 1e-30)

        def share(rows: slice) -> Scores:
            counts = _counts(self.vocabulary, self.reach, sentences, rows)
            return np.asarray((counts * parts) @ self.weights)

        shares = np.concatenate((yield from sentences.in_slices(share)))
        logits = row @ self.weights + vector[: len(self.directions)] @ self.directions + self.bias
        return logits.astype(np.float64), shares


def pool(
    vocabulary: Vocabulary, reach: Scores, sentences: Sentences
) -> Sliced[tuple[Scores, Scores, Scores]]:
    """A document's weighed counts of terms, then its terms and its vector, each of length 1."""
    sums = np.zeros(len(vocabulary.terms))

    def add(rows: slice) -> None:
        sums[:] += _counts(vocabulary, reach, sentences, rows).sum(axis=0)

    yield from sentences.in_slices(add)
    totals, sizes = sums.astype(np.float32), np.diff(sentences.borders)
    weights = sizes * _weight(reach, sentences, sentences.borders[:-1] + sizes / 2)
    by_passage = np.bincount(sentences.passages, weights, len(sentences.passage_vectors))
    row = unit(np.log1p(2 * totals) * vocabulary.rarity)
    return totals, row, unit(by_passage @ sentences.passage_vectors)


def _counts(
    vocabulary: Vocabulary, reach: Scores, sentences: Sentences, rows: slice
) -> "csr_array":
    """[those sentences, terms]"""
    some = sentences[rows]
    sizes = np.diff(some.borders)
    num_terms = np.maximum(2 * sizes - 1, 0)  # a sentence's words, then its pairs
    owners = np.repeat(np.arange(len(sizes)), num_terms)
    within = np.arange(len(owners)) - (np.cumsum(num_terms) - num_terms)[owners]
    places = some.borders[owners] + within % sizes[owners]
    return vocabulary.counts(some.terms, _weight(reach, sentences, places))


def _weight(reach: Scores, sentences: Sentences, places: NDArray[np.number]) -> Scores:
    """Of the words at these places in `sentences.words`."""
    first, end = sentences.borders[[0, -1]]
    distances = np.stack([places - first, end - 1 - places], axis=1).clip(0)
    squares = np.square(reach, dtype=np.float64)
    return np.asarray((squares / (squares + distances**2 + 1e-9)).max(axis=1))
