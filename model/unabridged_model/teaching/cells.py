"""Scoring by cells. A cell is one label in one document, and has one best span or verdict."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unabridged_model.datasets.dataset import Annotation
from unabridged_model.teaching.taught import Quality

MAX_EXCESS = 1500  # code points by which a right span may be longer than the labelled one

Flags = NDArray[np.bool_]


def right_spans(spans: NDArray[np.int64], labelled: Iterable[Annotation]) -> Flags:
    """Which of these [spans, 2] overlap a labelled one by half the shorter of the two."""
    lengths, is_right = spans[:, 1] - spans[:, 0], np.zeros(len(spans), bool)
    for start, end, _ in labelled:
        overlap = np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)
        fits = lengths <= end - start + MAX_EXCESS
        is_right |= fits & (2 * overlap >= np.minimum(lengths, end - start))
    return is_right


@dataclass(frozen=True)
class Cells:
    """Each is [documents, labels]. A cell that nobody has looked at is false in all."""

    is_present: Flags
    is_right: Flags  # its best span is, whatever its score
    is_reported: Flags

    def quality(self, label: int | slice = slice(None)) -> Quality:
        present, right, reported = (each[:, label] for each in vars(self).values())
        hits = 100 * int((right & reported).sum())
        return Quality(
            documents=int(present.reshape(len(present), -1).any(axis=1).sum()),
            found=100 * int(right.sum()) / max(int(present.sum()), 1),
            precision=hits / max(int(reported.sum()), 1),
            recall=hits / max(int(present.sum()), 1),
            f1=2 * hits / max(int(reported.sum() + present.sum()), 1),
        )


def best_threshold(log_odds: NDArray[np.floating], is_right: Flags, num_present: int) -> float:
    """For the best F1. Each cell's step is smoothed, so that a few cells cannot decide it."""
    tried = np.array(sorted(np.linspace(-3, 3, 61), key=abs))
    reported = 0.5 + 0.5 * np.tanh(log_odds.reshape(1, -1) - tried[:, None])
    f1 = reported @ is_right.ravel() / (reported.sum(axis=1) + num_present + 1e-9)
    return float(tried[f1.argmax()])
