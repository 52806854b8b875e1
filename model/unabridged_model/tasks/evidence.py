"""The passages that weigh most for each label."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unabridged_model.bundle.manifest import Head, Pooling
from unabridged_model.bundle.scores import PooledLogits

MAX_EVIDENCE = 5  # kept for each label by every reading, so that one reading serves any request
MAX_LEADERS = 16  # labels that passages are kept for, which bounds a reading with very many


@dataclass(frozen=True)
class Excerpt:
    """A window or a paragraph, and what the model made of it alone."""

    start: int
    end: int
    page: int
    text: str  # for a paragraph, only how it begins
    votes: PooledLogits


def weightiest(
    passages: tuple[Excerpt, ...], label: int, head: Head, pooling: Pooling
) -> list[Excerpt]:
    """The passages that speak for a label, by how much they add to its pooled logit."""
    return [passages[n] for n in _best(*_weights(passages, head, pooling), label)]


def keep(passages: tuple[Excerpt, ...], votes: PooledLogits, head: Head) -> tuple[Excerpt, ...]:
    """Drop the passages that no pooling would give as evidence for any leading label."""
    kept: set[int] = set()
    for pooling in ("mean", "max"):
        weights = _weights(passages, head, pooling)
        for label in np.argsort(-votes.logits(pooling), kind="stable")[:MAX_LEADERS]:
            kept.update(_best(*weights, label))
    return tuple(passages[n] for n in sorted(kept))


def _weights(
    passages: tuple[Excerpt, ...], head: Head, pooling: Pooling
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """[passages, labels]: the weight for each label, and whether it is in the label's favour."""
    if not passages:
        return np.empty(0), np.empty(0, bool)
    totals = np.array([passage.votes.total for passage in passages])
    if head == "single_label":  # only differences between its logits mean anything
        totals -= totals.mean(axis=1, keepdims=True)
    peaks = np.array([passage.votes.peak for passage in passages])
    return totals if pooling == "mean" else peaks, totals > 0


def _best(weights: NDArray[np.float64], favours: NDArray[np.bool_], label: int) -> list[int]:
    if not len(weights):
        return []
    order = np.argsort(-weights[:, label], kind="stable")
    return [int(n) for n in order[favours[order, label]][:MAX_EVIDENCE]]
