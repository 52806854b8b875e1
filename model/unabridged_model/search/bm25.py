"""The one formula by which windows, passages and collections are ranked by their words."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SATURATION, LENGTH_WEIGHT = 1.2, 0.75  # k1 and b


class Occurrences(NamedTuple):
    """Of one of a query's terms."""

    weight: float  # in the query
    rows: NDArray[np.integer[Any]]  # the texts that have it, each once
    counts: NDArray[np.integer[Any]]  # how often each has it

    @classmethod
    def among(cls, weight: float, counts: NDArray[np.integer[Any]]) -> "Occurrences":
        """From a count for every text."""
        return cls(weight, rows := np.flatnonzero(counts), counts[rows])


def bm25(terms: Iterable[Occurrences], lengths: NDArray[Any]) -> NDArray[np.float64]:
    """A score for each text. `lengths` has the number of terms in each, and is not empty."""
    scores, usual = np.zeros(len(lengths)), float(lengths.mean(dtype=np.float64)) or 1
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT / usual * lengths.astype(np.float64))
    for weight, rows, counts in terms:
        rarity = np.log1p((len(lengths) - len(rows) + 0.5) / (len(rows) + 0.5))
        scores[rows] += weight * rarity * (SATURATION + 1) * (counts / (counts + damping[rows]))
    return scores
