"""A classifier's pooled logits as scores: for its own labels, or for zero-shot ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.manifest import Head, Pooling
from unabridged_model.bundle.scores import PooledLogits, sigmoid, to_scores
from unabridged_model.tasks.classify import ClassifyState
from unabridged_model.tasks.entailment import ENTAILMENT, LOG_ODDS
from unabridged_model.tasks.evidence import Excerpt, weightiest


@dataclass(frozen=True)
class TrainedScorer:
    """The model's own labels, which one reading scores together."""

    labels: Sequence[str]
    head: Head
    pooling: Pooling
    calibration: Calibration

    @property
    def threshold(self) -> float:
        return self.calibration.threshold

    def logits(self, votes: PooledLogits) -> dict[str, float]:
        return dict(zip(self.labels, self._calibrated(votes), strict=True))

    def scores(self, votes: Sequence[PooledLogits]) -> dict[str, float]:
        """From what each reading made of one text."""
        return self.scores_alone(0, votes[0])

    def scores_alone(self, number: int, votes: PooledLogits) -> dict[str, float]:
        """From what the reading of this number made of it."""
        scores = to_scores(np.array(self._calibrated(votes)), self.head)
        return dict(zip(self.labels, scores, strict=True))

    def evidence(self, label: str, states: Sequence[ClassifyState]) -> list[tuple[Excerpt, float]]:
        best = weightiest(states[0].evidence, self.labels.index(label), self.head, self.pooling)
        return [(each, self.scores_alone(0, each.votes)[label]) for each in best]

    def _calibrated(self, votes: PooledLogits) -> list[float]:
        return list(self.calibration.scale * votes.logits(self.pooling) + self.calibration.shift)


@dataclass(frozen=True)
class ZeroShotScorer:
    """Candidate labels, each with a reading and windows of its own."""

    labels: Sequence[str]
    head: Head
    pooling: Pooling
    threshold = Calibration().threshold

    def logits(self, votes: PooledLogits) -> None:
        """Those of separate readings cannot be compared."""

    def scores(self, votes: Sequence[PooledLogits]) -> dict[str, float]:
        column = LOG_ODDS if self.head == "multi_label" else ENTAILMENT
        # A label whose reading has yet to start scores nothing.
        logits = [each.logits(self.pooling)[column] if each.weight else -np.inf for each in votes]
        return dict(zip(self.labels, to_scores(np.array(logits), self.head), strict=True))

    def scores_alone(self, number: int, votes: PooledLogits) -> dict[str, float]:
        return {self.labels[number]: float(sigmoid(votes.logits(self.pooling)[LOG_ODDS]))}

    def evidence(self, label: str, states: Sequence[ClassifyState]) -> list[tuple[Excerpt, float]]:
        number = self.labels.index(label)
        best = weightiest(states[number].evidence, LOG_ODDS, "multi_label", self.pooling)
        return [(each, self.scores_alone(number, each.votes)[label]) for each in best]
