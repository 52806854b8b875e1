"""Finding a kind of clause with no training, from a description and a few example wordings.

The examples are fitted to score 1 and the counterexamples 0, by ridge regression over their
terms. A term weighs by how rare it is in the document at hand. docs/teach.md says how the
constants were chosen.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import Vector, unit
from unabridged_model.teaching.clauses import Scores
from unabridged_model.teaching.sentences import Sentences, Terms, terms_of
from unabridged_model.teaching.vocabulary import Vocabulary, counted, rarity_of
from unabridged_model.text.folding import Folded

REVISION = 1  # Raise it whenever the same wordings would get other scores.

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


class Matching:
    """One document, ready for any wordings."""

    def __init__(self, sentences: Sentences) -> None:
        self._sentences = sentences
        self._terms, self._counts = counted(sentences.terms)
        self._vocabulary = Vocabulary.pivoted(
            self._terms, self._rarity(self._terms), sentences.terms
        )
        self._matrix = self._vocabulary.matrix(sentences.terms)

    def log_odds(
        self,
        description: str | None,
        examples: Sequence[str],
        counterexamples: Sequence[str],
        vector: Vector | None = None,
    ) -> Scores:
        """For each sentence. `vector` is the description's."""
        alike = [description, *examples] if description else list(examples)
        rows = [terms_of(Folded.of(text).text) for text in [*alike, *counterexamples]]
        terms, _ = counted(rows)
        own = Vocabulary(terms, self._rarity(terms), self._vocabulary.pivot)
        wordings = unit(own.weighted(rows).toarray())  # [wordings, their terms]
        wanted = np.arange(len(rows)) < len(alike)
        mix = np.linalg.solve(wordings @ wordings.T + _RIDGE * np.eye(len(rows)), wanted)
        direction = mix @ wordings
        direction /= max((wordings[wanted] @ direction).mean(), 1e-6)

        weights = np.zeros(len(self._terms))
        _, here, there = np.intersect1d(self._terms, terms, assume_unique=True, return_indices=True)
        weights[here] = direction[there]
        match = self._matrix @ weights
        heading, before, after = self._sentences.around(match)
        match = match + _HEADING * heading + _NEIGHBOUR * (before + after)
        match -= np.interp(len(examples), list(_CENTRES), list(_CENTRES.values()))
        if vector is not None and len(vectors := self._sentences.vectors):
            # In units of the document's own spread, since models differ widely in theirs.
            spread = max(vectors.var(axis=0).sum(), _LEAST_SPREAD)
            meaning = (vectors - vectors.mean(axis=0)) @ unit(vector) / spread
            match += _MEANING * meaning - _MEANING_SHIFT
        return np.asarray(_SLOPE * match)

    def _rarity(self, terms: Terms) -> NDArray[np.float32]:
        counts = np.where(np.isin(terms, _COMMON), _NUM_ASSUMED / 3, 0)
        _, here, there = np.intersect1d(self._terms, terms, assume_unique=True, return_indices=True)
        counts[there] += self._counts[here]
        return rarity_of(terms, counts, len(self._sentences) + _NUM_ASSUMED)
