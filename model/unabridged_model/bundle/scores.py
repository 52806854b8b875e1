"""Pooling windows' logits into a document's scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unabridged_model.bundle.manifest import Head, Pooling


@dataclass(frozen=True)
class PooledLogits:
    """The logits of the windows read so far, folded for every kind of pooling."""

    weight: int = 0
    total: tuple[float, ...] = ()  # weighted sum, for each label
    peak: tuple[float, ...] = ()

    def add(self, logits: NDArray[np.float32], weight: int) -> "PooledLogits":
        """Count a window, which weighs as many tokens as it is the first to read."""
        exact = logits.astype(np.float64)
        return PooledLogits(
            weight=self.weight + weight,
            total=tuple((weight * exact + (self.total or 0.0)).tolist()),
            peak=tuple(np.maximum(exact, self.peak or -np.inf).tolist()),
        )

    def logits(self, pooling: Pooling) -> NDArray[np.float64]:
        return np.array(self.peak) if pooling == "max" else np.array(self.total) / self.weight


def to_scores(logits: NDArray[np.float64], head: Head) -> list[float]:
    """A probability for each label, or for regression the values themselves."""
    if head == "single_label":
        logits = np.exp(logits - np.logaddexp.reduce(logits))
    elif head == "multi_label":
        logits = sigmoid(logits)
    return [float(value) for value in logits]


def sigmoid(log_odds: ArrayLike) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -np.asarray(log_odds, np.float64)))
