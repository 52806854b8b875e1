"""Figures from per-example results, with their standard errors."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_NUM_RESAMPLES = 500

Figures = dict[str, Any]  # every share is in points, and `NAME_error` is its standard error


class Estimate(NamedTuple):
    """In points, from 0 to 100."""

    value: float
    error: float | None  # standard error over examples; None for a single one


def flat(**estimates: Estimate) -> Figures:
    figures: Figures = {}
    for name, estimate in estimates.items():
        figures |= {name: estimate.value, f"{name}_error": estimate.error}
    return figures


def mean(values: ArrayLike) -> Estimate:
    points = 100 * np.asarray(values, np.float64)
    error = float(points.std(ddof=1) / np.sqrt(len(points))) if len(points) > 1 else None
    return Estimate(float(points.mean()), error)


def difference(values: ArrayLike, baseline: ArrayLike) -> Estimate:
    """Paired: how hard each example is cancels out."""
    return mean(np.asarray(values, np.float64) - np.asarray(baseline, np.float64))


def label_counts(
    predicted: Sequence[Collection[str]], right: Sequence[Collection[str]], labels: Sequence[str]
) -> NDArray[np.int64]:
    """[examples, labels, 3]: true positives, false positives and false negatives."""
    said, true = (
        np.array([[label in each for label in labels] for each in side], bool)
        for side in (predicted, right)
    )
    return np.stack([said & true, said & ~true, ~said & true], axis=-1).astype(np.int64)


def macro_f1(counts: NDArray[np.int64]) -> Estimate:
    """Over the labels that are right or predicted somewhere."""

    def of(totals: NDArray[np.int64]) -> float:
        hits, extra, missed = totals[totals.any(axis=1)].T
        return float(100 * np.mean(2 * hits / (2 * hits + extra + missed))) if len(hits) else 100.0

    return bootstrap(counts, of)


def bootstrap(counts: NDArray[np.int64], of: Callable[[NDArray[np.int64]], float]) -> Estimate:
    """A figure of the sum of the examples' counts. The error is from seeded draws of examples."""
    random, size = np.random.default_rng(0), len(counts)
    resampled = [
        of(counts[random.integers(size, size=size)].sum(axis=0)) for _ in range(_NUM_RESAMPLES)
    ]
    error = float(np.std(resampled, ddof=1)) if size > 1 else None
    return Estimate(float(of(counts.sum(axis=0))), error)


def roc_auc(positives: ArrayLike, negatives: ArrayLike) -> Estimate:
    """The chance that a positive outscores a negative, a tie counting half. DeLong's error."""

    def share_below(values: ArrayLike, others: ArrayLike) -> Estimate:
        ordered, wanted = np.sort(others), np.asarray(values)
        ranks = np.searchsorted(ordered, wanted, "left") + np.searchsorted(ordered, wanted, "right")
        return mean(ranks / (2 * len(ordered)))

    wins, losses = share_below(positives, negatives), share_below(negatives, positives)
    if wins.error is None or losses.error is None:
        return Estimate(wins.value, None)
    return Estimate(wins.value, float(np.hypot(wins.error, losses.error)))


def calibration_error(scores: ArrayLike, is_right: ArrayLike) -> float:
    """In points: how far scores are from the share that is right, in ten bins of equal width."""
    said = np.asarray(scores, np.float64)
    gaps = np.bincount(np.minimum(said * 10, 9).astype(int), said - np.asarray(is_right, float))
    return float(100 * np.abs(gaps).sum() / len(said))
