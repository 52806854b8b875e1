"""A classifier's readings as labels, evidence, and the scores of windows and paragraphs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unabridged.replies import (
    ClassifyReply,
    Evidence,
    ParagraphLabel,
    Reply,
    Verdict,
    WindowScores,
)
from unabridged.requests import ClassifyOptions
from unabridged.tasks.catalog import Model
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.manifest import Head, Pooling
from unabridged_model.bundle.scores import PooledLogits, sigmoid, to_scores
from unabridged_model.reading.reading import Reading
from unabridged_model.tasks.entailment import ENTAILMENT, LOG_ODDS
from unabridged_model.tasks.evidence import Excerpt, weightiest


@dataclass(frozen=True)
class _Trained:
    """The model's own labels, which one reading scores together."""

    labels: Sequence[str]
    head: Head
    pooling: Pooling
    calibration: Calibration

    def verdict(self, votes: Sequence[PooledLogits]) -> Verdict:
        return _verdict(self.scores(0, votes[0]), self.head, self.calibration.threshold)

    def scores(self, number: int, votes: PooledLogits) -> dict[str, float]:
        return dict(zip(self.labels, to_scores(self.logits(votes), self.head), strict=True))

    def logits(self, votes: PooledLogits) -> NDArray[np.float64]:
        return self.calibration.scale * votes.logits(self.pooling) + self.calibration.shift

    def evidence(self, label: str, readings: Sequence[Reading]) -> list[Excerpt]:
        return weightiest(readings[0].evidence, self.labels.index(label), self.head, self.pooling)


@dataclass(frozen=True)
class _ZeroShot:
    """Candidate labels, each with a reading and windows of its own."""

    labels: Sequence[str]
    head: Head
    pooling: Pooling

    def verdict(self, votes: Sequence[PooledLogits]) -> Verdict:
        column = LOG_ODDS if self.head == "multi_label" else ENTAILMENT
        # A label whose reading has yet to start scores nothing.
        logits = [each.logits(self.pooling)[column] if each.weight else -np.inf for each in votes]
        scores = dict(zip(self.labels, to_scores(np.array(logits), self.head), strict=True))
        return _verdict(scores, self.head, Calibration().threshold)

    def scores(self, number: int, votes: PooledLogits) -> dict[str, float]:
        return {self.labels[number]: float(sigmoid(votes.logits(self.pooling)[LOG_ODDS]))}

    def evidence(self, label: str, readings: Sequence[Reading]) -> list[Excerpt]:
        passages = readings[self.labels.index(label)].evidence
        return weightiest(passages, LOG_ODDS, "multi_label", self.pooling)


def label_reply(
    common: Reply, model: Model, options: ClassifyOptions, readings: Sequence[Reading]
) -> ClassifyReply:
    judge = _judge(model, options)
    has_pages = any(reading.has_pages for reading in readings)

    def place(passage: Excerpt) -> dict[str, Any]:
        page = passage.page if has_pages else None
        return {"start": passage.start, "end": passage.end, "page": page}

    def evidence(label: str) -> Iterator[Evidence]:
        number = judge.labels.index(label) if options.candidate_labels else 0
        for each in judge.evidence(label, readings)[: options.evidence]:
            score = judge.scores(number, each.votes)[label]
            yield Evidence(**place(each), label=label, score=score, text=each.text)

    verdict = judge.verdict([reading.votes for reading in readings])
    given = [verdict.label] if verdict.labels is None else verdict.labels
    reply = ClassifyReply(
        **dict(common),
        **dict(verdict),
        evidence=[each for label in given if label is not None for each in evidence(label)],
    )
    if isinstance(judge, _Trained):
        reply.logits = dict(
            zip(judge.labels, judge.logits(readings[0].votes).tolist(), strict=True)
        )
    if options.window_scores:
        windows = (
            WindowScores(**place(part), scores=judge.scores(number, part.votes))
            for number, reading in enumerate(readings)
            for part in reading.parts
        )
        reply.window_scores = sorted(windows, key=lambda window: window.start)
    if options.by == "paragraph":
        reply.paragraphs = [
            ParagraphLabel(
                **place(parts[0]),
                **dict(judge.verdict([part.votes for part in parts])),
                preview=parts[0].text,
            )
            for parts in _paragraphs(readings)
        ]
    return reply


def _judge(model: Model, options: ClassifyOptions) -> _Trained | _ZeroShot:
    manifest, labels = model.bundle.manifest, options.candidate_labels
    pooling = options.pooling or manifest.pooling
    if not labels:
        return _Trained(manifest.labels, manifest.head, pooling, model.calibration)
    is_alone = options.multi_label or len(labels) == 1
    return _ZeroShot(labels, "multi_label" if is_alone else "single_label", pooling)


def _verdict(scores: dict[str, float], head: Head, threshold: float) -> Verdict:
    if head == "regression":
        return Verdict(scores=scores, value=next(iter(scores.values())))
    scores = dict(sorted(scores.items(), key=lambda pair: -pair[1]))
    labels = [label for label, score in scores.items() if score >= threshold]
    return Verdict(
        label=next(iter(scores)), scores=scores, labels=labels if head == "multi_label" else None
    )


def _paragraphs(readings: Sequence[Reading]) -> list[list[Excerpt]]:
    """Each paragraph that every reading has finished, as each reading scored it."""
    found: defaultdict[int, list[Excerpt]] = defaultdict(list)
    for reading in readings:
        for part in reading.parts:
            found[part.start].append(part)
    return [parts for parts in found.values() if len(parts) == len(readings)]
