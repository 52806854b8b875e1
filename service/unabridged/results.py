"""Readings as replies."""

from collections.abc import Sequence

from unabridged.catalog import Plan
from unabridged.replies import (
    Answer,
    ClassifyReply,
    DocumentRead,
    QAReply,
    QuestionResult,
    Reply,
    Usage,
)
from unabridged.requests import ClassifyOptions, QAOptions
from unabridged_model.reading.manifest import Manifest
from unabridged_model.reading.reading import Reading

_THRESHOLD = 0.5


def reply_to(
    plan: Plan, readings: Sequence[Reading], document: DocumentRead | None = None
) -> ClassifyReply | QAReply:
    """The reply to a request, from one reading for each of its tasks."""
    num_windows = sum(reading.num_windows for reading in readings)
    num_unknown = max(reading.num_unknown_chars for reading in readings)
    unknown = (
        f"{num_unknown:,} characters are outside the model's vocabulary and were not understood."
    )
    common = Reply(
        model=plan.model.name,
        fingerprint=plan.model.fingerprint,
        usage=Usage(
            tokens=max(reading.num_tokens for reading in readings),
            windows=num_windows if all(reading.is_finished for reading in readings) else None,
            windows_read=num_windows,
        ),
        warnings=[unknown] if num_unknown else [],
        document=document,
    )
    if isinstance(plan.options, QAOptions):
        pairs = zip(plan.options.questions, readings, strict=True)
        return QAReply(**dict(common), results=[_answers(plan.options, *pair) for pair in pairs])
    return _label(common, plan.model.bundle.manifest, plan.options, readings[0])


def _label(
    common: Reply, manifest: Manifest, options: ClassifyOptions, reading: Reading
) -> ClassifyReply:
    values = reading.votes.scores(manifest.head, options.pooling or manifest.pooling)
    pairs = list(zip(manifest.labels, values, strict=True))
    if manifest.head == "regression":
        return ClassifyReply(**dict(common), scores=dict(pairs), value=values[0])
    pairs.sort(key=lambda pair: -pair[1])
    labels = [label for label, score in pairs if score >= _THRESHOLD]
    return ClassifyReply(
        **dict(common),
        label=pairs[0][0],
        scores=dict(pairs),
        labels=labels if manifest.head == "multi_label" else None,
    )


def _answers(options: QAOptions, question: str, reading: Reading) -> QuestionResult:
    answers = [
        Answer(
            text=answer.text,
            start=answer.start,
            end=answer.end,
            page=answer.page if reading.has_pages else None,
            score=answer.score,
        )
        for answer in reading.answers[: options.top_k]
        if answer.score >= _THRESHOLD or not options.allow_no_answer
    ]
    best = reading.answers[0].score if reading.answers else 0
    return QuestionResult(question=question, answers=answers, no_answer_score=1 - best)
