"""Ranking passages by their words and their vectors together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.bm25 import Occurrences, bm25
from unabridged_model.search.vectors import Vector, decode, unit
from unabridged_model.search.words import search_terms, weights_of
from unabridged_model.text.passages import Passage

Scores = NDArray[np.floating]


@dataclass(frozen=True)
class Hit:
    document: str  # its id; empty for a text that is not stored
    passage: Passage
    score: float


class PassageTable:
    """One document's passages, ready to be ranked for any query."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.num_tokens: dict[str, int] = {}  # by a model's fingerprint, once they are counted
        self._encoded: dict[str, dict[int, Vector]] = {}
        terms = [search_terms(passage.text) for passage in passages]
        self.lengths = np.array([len(each) for each in terms], int)
        flat = np.concatenate([np.empty(0, np.uint32), *terms])
        order = np.argsort(flat)
        self._terms, self._owners = flat[order], np.repeat(range(len(terms)), self.lengths)[order]
        self._vectors = unit(np.array([decode(passage.vector) for passage in passages]))

    def counts(self, term: int) -> NDArray[np.int64]:
        low, high = np.searchsorted(self._terms, [term, term + 1])
        return np.bincount(self._owners[low:high].astype(int), minlength=len(self.passages))

    def encoded(self, fingerprint: str) -> dict[int, Vector]:
        """Unit vectors by passage: all, if it was made with them, or those that callers add."""
        own = enumerate(self._vectors) if self._vectors.size else ()
        if fingerprint not in self._encoded:
            self._encoded[fingerprint] = dict(own)
        return self._encoded[fingerprint]

    def cosines(self, vector: Vector) -> Scores:
        return self._vectors @ unit(vector) if self.passages else np.empty(0)


def rank(
    tables: Mapping[str, PassageTable], query: str, vector: Vector | None, count: int
) -> list[Hit]:
    """The best passages of these documents, by an exact search. Among equals, the earlier."""
    found = [(id, passage) for id, table in tables.items() for passage in table.passages]
    if not found:
        return []
    kinds = [word_scores([*tables.values()], query)]
    if vector is not None:
        kinds.append(np.concatenate([table.cosines(vector) for table in tables.values()]))
    scores = fuse(kinds)
    best = np.argsort(-scores, kind="stable")[:count]
    return [Hit(found[n][0], found[n][1], float(scores[n])) for n in best]


def word_scores(tables: Sequence[PassageTable], query: str) -> Scores:
    terms = (
        Occurrences.among(weight, np.concatenate([each.counts(term) for each in tables]))
        for term, weight in weights_of(query).items()
    )
    return bm25(terms, np.concatenate([each.lengths for each in tables]))


def fuse(kinds: Sequence[Scores]) -> Scores:
    """The sum of each kind's standard scores, which puts words and vectors on one scale."""
    return np.asarray(sum((each - each.mean()) / max(each.std(), 1e-6) for each in kinds))
