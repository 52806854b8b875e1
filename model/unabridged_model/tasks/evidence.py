"""The excerpts that weigh most for each label."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unabridged_client.schema.classify import MAX_EVIDENCE
from unabridged_model.bundle.manifest import Head, Pooling
from unabridged_model.bundle.scores import PooledLogits
from unabridged_model.text.windows import Window

MAX_LEADERS = 16  # labels that excerpts are kept for, which bounds a reading with very many


@dataclass(frozen=True)
class Excerpt:
    """A window or a paragraph, and what the model made of it alone."""

    start: int
    end: int
    page: int
    text: str  # for a paragraph, only how it begins
    votes: PooledLogits

    @classmethod
    def of(cls, window: Window, votes: PooledLogits) -> "Excerpt":
        folded = window.folded()
        first, last = folded.locate(window.offsets[[0, -1], [0, 1]]).tolist()
        seen = folded.text[first:last].lstrip()
        start = end = int(window.offsets[-1, 1])
        if seen:
            first = last - len(seen)
            [[start, end]] = folded.unfold(np.array([[first, first + len(seen.rstrip())]])).tolist()
        return cls(start, end, window.page_at(start), window.excerpt(start, end), votes)


def weightiest(
    excerpts: tuple[Excerpt, ...], label: int, head: Head, pooling: Pooling
) -> list[Excerpt]:
    """The excerpts that speak for a label, by how much they add to its pooled logit."""
    return [excerpts[n] for n in _best(*_weights(excerpts, head, pooling), label)]


def keep(excerpts: tuple[Excerpt, ...], votes: PooledLogits, head: Head) -> tuple[Excerpt, ...]:
    """Drop the excerpts that no pooling would give as evidence for any leading label."""
    kept: set[int] = set()
    for pooling in ("mean", "max"):
        weights = _weights(excerpts, head, pooling)
        for label in np.argsort(-votes.logits(pooling), kind="stable")[:MAX_LEADERS]:
            kept.update(_best(*weights, label))
    return tuple(excerpts[n] for n in sorted(kept))


def _weights(
    excerpts: tuple[Excerpt, ...], head: Head, pooling: Pooling
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """[excerpts, labels]: the weight for each label, and whether it is in the label's favour."""
    if not excerpts:
        return np.empty(0), np.empty(0, bool)
    totals = np.array([excerpt.votes.total for excerpt in excerpts])
    if head == "single_label":  # only differences between its logits mean anything
        totals -= totals.mean(axis=1, keepdims=True)
    peaks = np.array([excerpt.votes.peak for excerpt in excerpts])
    return totals if pooling == "mean" else peaks, totals > 0


def _best(weights: NDArray[np.float64], favours: NDArray[np.bool_], label: int) -> list[int]:
    if not len(weights):
        return []
    order = np.argsort(-weights[:, label], kind="stable")
    return [int(n) for n in order[favours[order, label]][:MAX_EVIDENCE]]
