"""Finding a kind of clause with no training, from a description and a few example wordings.

The examples are fitted to score 1 and the counterexamples 0, by ridge regression over their
terms. A term weighs by how rare it is in the document at hand. The constants were chosen by
cell F1, on 40 contracts of CUAD's training part.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import Vector, unit
from unabridged_model.teaching.clauses import Scores
from unabridged_model.teaching.sentences import Sentences, Sliced, Terms, terms_of
from unabridged_model.teaching.vocabulary import (
    NO_PIVOT,
    Vocabulary,
    counted,
    lengths_of,
    pivot_of,
    rarity_of,
)
from unabridged_model.text.folding import Folded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

REVISION = 2  # Raise it whenever the same wordings would get other scores.

_RIDGE = 1.0
_HEADING, _NEIGHBOUR = 0.2, 0.1  # what their scores add to a sentence's
_SLOPE = 12.0  # from a match to log-odds
# The match that scores one half, by the number of examples: with more, a clause matches better.
_CENTRES = {0: 0.15, 1: 0.27, 2: 0.35, 5: 0.42}
_MEANING, _MEANING_SHIFT = 0.17, 0.045  # what a description's vector adds to a match and a centre
_LEAST_SPREAD = 0.15  # of a document's vectors, as a variance; a few passages have next to none

# A short text cannot show which words are common, so it is given this many sentences more, of
# which each of these words is in a third.
_NUM_ASSUMED = 60
_COMMON = terms_of(
    "a an and any are as at be by for from in is it its of on or shall that the this to will "
    "with such"
)


@dataclass(frozen=True)
class Wording:
    description: str | None
    examples: Sequence[str]
    counterexamples: Sequence[str] = ()
    vector: Vector | None = None  # the description's

    @cached_property
    def rows(self) -> list[Terms]:
        """Of the texts to be matched, and then of the counterexamples."""
        alike = [self.description, *self.examples] if self.description else self.examples
        return [terms_of(Folded.of(text).text) for text in [*alike, *self.counterexamples]]


@dataclass(frozen=True)
class Matching:
    """What one document has of some wordings' terms."""

    sentences: Sentences
    wordings: Sequence[Wording]
    terms: Terms  # of all the wordings, in order
    rarity: NDArray[np.float32]  # of each
    blocks: Sequence["csr_array"]  # [a slice's sentences, terms], as TF-IDF
    divisors: NDArray[np.float32]  # of each sentence, for its length

    @classmethod
    def of(cls, sentences: Sentences, wordings: Sequence[Wording]) -> Sliced["Matching"]:
        wanted, _ = counted([row for each in wordings for row in each.rows])
        tally = _Tally(wanted)
        yield from sentences.in_slices(lambda rows: tally.add(sentences[rows].terms))
        terms, counts = tally.total()
        common = np.searchsorted(terms, np.unique(_COMMON))
        counts[common] += _NUM_ASSUMED // 3
        vocabulary = Vocabulary(
            terms, rarity_of(terms, counts, len(sentences) + _NUM_ASSUMED), NO_PIVOT
        )
        columns = np.searchsorted(terms, wanted)

        def weigh(rows: slice) -> tuple["csr_array", NDArray[np.float32]]:
            matrix = vocabulary.weighted(sentences[rows].terms)
            return matrix[:, columns], lengths_of(matrix)

        blocks, own = zip(*(yield from sentences.in_slices(weigh)), strict=True)
        lengths = np.concatenate(own)
        divisors = np.hypot(lengths, pivot_of(lengths))
        return cls(sentences, wordings, wanted, vocabulary.rarity[columns], blocks, divisors)

    def log_odds(self, number: int) -> Scores:
        """Of each sentence, for one of the wordings."""
        wording, sentences = self.wordings[number], self.sentences
        terms, _ = counted(rows := wording.rows)
        columns = np.searchsorted(self.terms, terms)
        own = Vocabulary(terms, self.rarity[columns], NO_PIVOT)
        texts = unit(own.weighted(rows).toarray())  # [texts, their terms]
        wanted = np.arange(len(rows)) < len(rows) - len(wording.counterexamples)
        mix = np.linalg.solve(texts @ texts.T + _RIDGE * np.eye(len(rows)), wanted)
        direction = mix @ texts
        direction /= max((texts[wanted] @ direction).mean(), 1e-6)

        weights = np.zeros(len(self.terms))
        weights[columns] = direction
        match = np.concatenate([block @ weights for block in self.blocks]) / self.divisors
        heading, before, after = sentences.around(match)
        match = match + _HEADING * heading + _NEIGHBOUR * (before + after)
        match -= np.interp(len(wording.examples), list(_CENTRES), list(_CENTRES.values()))
        if wording.vector is not None:
            # In units of the document's own spread, since models differ widely in theirs.
            vectors = sentences.passage_vectors - sentences.mean(sentences.passage_vectors)
            spread = max(sentences.mean(vectors**2).sum(), _LEAST_SPREAD)
            meaning = vectors @ unit(wording.vector) / spread
            match += _MEANING * meaning[sentences.passages] - _MEANING_SHIFT
        return np.asarray(_SLOPE * match)


class _Tally:
    """How many sentences have each term. Runs of like size are merged, or work would be squared."""

    def __init__(self, wanted: Terms) -> None:
        """These and the common terms are listed, even if no sentence has them."""
        terms = np.union1d(wanted, _COMMON)
        self._runs = [(terms, np.zeros(len(terms), np.int32))]

    def add(self, rows: Sequence[Terms]) -> None:
        terms, counts = counted(rows)
        self._runs.append((terms, counts.astype(np.int32)))
        while self._runs[1:] and 2 * len(self._runs[-1][0]) >= len(self._runs[-2][0]):
            self._merge()

    def total(self) -> tuple[Terms, NDArray[np.int32]]:
        while self._runs[1:]:
            self._merge()
        return self._runs[0]

    def _merge(self) -> None:
        (more, added), (terms, counts) = self._runs.pop(), self._runs.pop()
        places = np.searchsorted(terms, more)
        is_new = terms.take(places, mode="clip") != more
        counts[places[~is_new]] += added[~is_new]
        at = places[is_new]
        self._runs.append(
            (np.insert(terms, at, more[is_new]), np.insert(counts, at, added[is_new]))
        )
