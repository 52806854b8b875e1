"""Pooling windows' logits into a document's scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unabridged_model.bundle.manifest import Head, Manifest, Pooling
from unabridged_model.text.windows import Window


@dataclass(frozen=True)
class PooledLogits:
    """The logits of the windows read so far, folded for every kind of pooling."""

    weight: int = 0
    total: tuple[float, ...] = ()  # weighted sum, for each label
    peak: tuple[float, ...] = ()

    def add(self, logits: NDArray[np.float32], weight: int) -> "PooledLogits":
        """Count a window."""
        exact = logits.astype(np.float64)
        return PooledLogits(
            weight=self.weight + weight,
            total=tuple((weight * exact + (self.total or 0.0)).tolist()),
            peak=tuple(np.maximum(exact, self.peak or -np.inf).tolist()),
        )

    def logits(self, pooling: Pooling) -> NDArray[np.float64]:
        return np.array(self.peak) if pooling == "max" else np.array(self.total) / self.weight


def weight_of(window: Window, manifest: Manifest) -> int:
    """Its weight in the mean: that of its new tokens, each alike unless the model has a reach."""
    if not manifest.reach or window.paragraph:
        return window.num_new
    # A token counts for 1 / (1 + (place / reach)^2), whose integral is the arc tangent.
    first = window.index * (manifest.window - manifest.overlap) + len(window.ids) - window.num_new
    low, high = np.arctan(np.array([first, first + window.num_new]) / manifest.reach)
    return int(np.ceil(2**24 * (high - low)))


def to_scores(logits: NDArray[np.float64], head: Head) -> list[float]:
    """A probability for each label, or for regression the values themselves."""
    if head == "single_label":
        logits = np.exp(logits - np.logaddexp.reduce(logits))
    elif head == "multi_label":
        logits = sigmoid(logits)
    return [float(value) for value in logits]


def sigmoid(log_odds: ArrayLike) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -np.asarray(log_odds, np.float64)))
