"""A taught model of document labels: a linear score of its terms, weighed by where they stand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import unit
from unabridged_model.teaching.clauses import Scores
from unabridged_model.teaching.sentences import Sentences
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

    def weigh(self, sentences: Sentences) -> tuple[NDArray[np.float64], Scores]:
        """The document's logits, and each sentence's share of them as [sentences, labels]."""
        counts, row, vector = pool(self.vocabulary, self.reach, sentences)
        totals = np.maximum(counts.sum(axis=0), 1e-30)
        shares = (counts * (row / totals)) @ self.weights
        logits = row @ self.weights + vector[: len(self.directions)] @ self.directions + self.bias
        return logits.astype(np.float64), shares


def pool(
    vocabulary: Vocabulary, reach: Scores, sentences: Sentences
) -> tuple["csr_array", Scores, Scores]:
    """Each sentence's weighed counts, then the whole document's terms and vector, of length 1."""
    sizes = np.array([(len(terms) + 1) // 2 for terms in sentences.terms], int)  # in words
    firsts = np.cumsum(sizes) - sizes

    def weight(places: Scores) -> Scores:
        distances = np.stack([places, sizes.sum() - 1 - places], axis=1).clip(0)
        squares = np.square(reach, dtype=np.float64)
        return np.asarray((squares / (squares + distances**2 + 1e-9)).max(axis=1))

    # A sentence's terms are its words, then its pairs.
    num_terms = np.maximum(2 * sizes - 1, 0)
    owners = np.repeat(np.arange(len(sizes)), num_terms)
    within = np.arange(len(owners)) - (np.cumsum(num_terms) - num_terms)[owners]
    counts = vocabulary.counts(sentences.terms, weight(firsts[owners] + within % sizes[owners]))
    row = unit(np.log1p(2 * counts.sum(axis=0)) * vocabulary.rarity)
    return counts, row, unit(sizes * weight(firsts + sizes / 2) @ sentences.vectors)
