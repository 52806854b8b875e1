"""Terms as numbers to learn from: TF-IDF, in a form that does not favour short sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.vectors import unit
from unabridged_model.teaching.sentences import PAIRS, Terms, terms_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PAIR_WEIGHT = 0.6
_PIVOT = 1.22  # times the median length. Without it, a heading outscores the clause below it.

NO_PIVOT = np.zeros(1, np.float32)


@dataclass(frozen=True)
class Vocabulary:
    terms: Terms  # in order
    rarity: NDArray[np.float32]  # of each term
    pivot: NDArray[np.float32]  # [1]; rows that are shorter than this count for less

    @classmethod
    def of(cls, rows: Sequence[Terms], least: int = 2) -> "Vocabulary":
        """The terms that at least so many rows have."""
        terms, counts = counted(rows)
        terms, counts = terms[counts >= least], counts[counts >= least]
        plain = cls(terms, rarity_of(terms, counts, len(rows)), NO_PIVOT)
        return replace(plain, pivot=pivot_of(lengths_of(plain.weighted(rows))))

    def counts(
        self, rows: Sequence[Terms], amounts: NDArray[np.floating] | None = None
    ) -> "csr_array":
        """[rows, terms]. `amounts` says what each occurrence counts for, if not 1."""
        from scipy.sparse import csr_array  # slow to import, and only taught models need it

        flat = np.concatenate([np.empty(0, np.uint64), *rows])
        owners = np.repeat(np.arange(len(rows), dtype=np.int32), [len(row) for row in rows])
        columns = np.searchsorted(self.terms, flat).astype(np.int32)
        is_known = columns < len(self.terms)
        is_known[is_known] = self.terms[columns[is_known]] == flat[is_known]
        values = np.ones(len(flat)) if amounts is None else amounts
        return csr_array(
            (values[is_known].astype(np.float32), (owners[is_known], columns[is_known])),
            shape=(len(rows), len(self.terms)),
        )

    def weighted(self, rows: Sequence[Terms]) -> "csr_array":
        matrix = self.counts(rows)
        matrix.data = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
        return matrix

    def names(self, labels: Sequence[str]) -> NDArray[np.float32]:
        """[terms, labels]: the terms of each label's name, in a column of length 1."""
        rows = self.weighted([terms_of(label) for label in labels]).toarray()
        return np.ascontiguousarray(unit(rows).T, np.float32)

    def matrix(self, rows: Sequence[Terms]) -> "csr_array":
        """The same, with each row no longer than 1."""
        matrix = self.weighted(rows)
        matrix.data /= np.repeat(np.hypot(lengths_of(matrix), self.pivot), np.diff(matrix.indptr))
        return matrix


def counted(rows: Sequence[Terms]) -> tuple[Terms, NDArray[np.int64]]:
    """Every term in order, and how many rows have it."""
    each_once = np.concatenate([np.empty(0, np.uint64), *map(np.unique, rows)])
    return np.unique(each_once, return_counts=True)


def rarity_of(terms: Terms, counts: NDArray[np.number], num_rows: int) -> NDArray[np.float32]:
    rarity = 1 + np.log((1 + num_rows) / (1 + counts))
    return np.asarray(rarity * np.where(terms >= PAIRS, _PAIR_WEIGHT, 1), np.float32)


def pivot_of(lengths: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.array([_PIVOT * max(np.median(lengths) if len(lengths) else 0, 1)], np.float32)


def lengths_of(matrix: "csr_array") -> NDArray[np.float32]:
    return np.asarray(np.sqrt(matrix.power(2).sum(axis=1)), np.float32)
