"""Readings as replies."""

from collections.abc import Sequence

from unabridged.replies import (
    Answer,
    ClassifyReply,
    DocumentRead,
    QAReply,
    QuestionResult,
    Reply,
    Usage,
)
from unabridged.requests import QAOptions
from unabridged.tasks.catalog import Plan
from unabridged.tasks.verdicts import label_reply
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.reading.reader import Progress, WindowReader
from unabridged_model.reading.reading import Reading


def read_and_reply(
    plan: Plan, reader: WindowReader, text: str, on_progress: Progress | None = None
) -> ClassifyReply | QAReply:
    """The reply to a request about a text, read in this process and without a store."""
    return reply_to(plan, reader.read_all(text, plan.tasks, on_progress))


def reply_to(
    plan: Plan,
    readings: Sequence[Reading],
    document: DocumentRead | None = None,
    warnings: Sequence[str] = (),
) -> ClassifyReply | QAReply:
    """The reply to a request, from one reading for each of its tasks."""
    num_read = sum(reading.num_windows for reading in readings)
    num_windows = num_read + sum(reading.num_skipped for reading in readings)
    common = Reply(
        model=plan.model.name,
        fingerprint=plan.model.fingerprint,
        usage=Usage(
            tokens=max(reading.num_tokens for reading in readings),
            windows=num_windows if all(reading.is_finished for reading in readings) else None,
            windows_read=num_read,
        ),
        warnings=[*warnings, *_warnings(plan, readings)],
        document=document,
    )
    if not isinstance(plan.options, QAOptions):
        return label_reply(common, plan.model, plan.options, readings)
    results = [
        _answers(plan.options, plan.model.calibration, *pair)
        for pair in zip(plan.options.questions, readings, strict=True)
    ]
    return QAReply(**dict(common), results=results)


def _warnings(plan: Plan, readings: Sequence[Reading]) -> list[str]:
    warnings = []
    if count := max(reading.num_unknown_chars for reading in readings):
        warnings.append(
            f"{count:,} characters are outside the model's vocabulary and were not understood."
        )
    if plan.model.bundle.manifest.memory and any(reading.num_skipped for reading in readings):
        warnings.append(
            "The windows were read without memory of those that `max_windows` left out, so "
            "scores differ from a full reading's."
        )
    return warnings


def _answers(
    options: QAOptions, calibration: Calibration, question: str, reading: Reading
) -> QuestionResult:
    answers = [
        Answer(
            text=answer.text,
            start=answer.start,
            end=answer.end,
            page=answer.page if reading.has_pages else None,
            score=calibration.score(answer.log_odds),
            context=answer.context,
            context_start=answer.context_start,
        )
        for answer in reading.answers[: options.top_k]
    ]
    best = answers[0].score if answers else 0
    if calibration.is_fitted if options.allow_no_answer is None else options.allow_no_answer:
        answers = [answer for answer in answers if answer.score >= calibration.threshold]
    return QuestionResult(question=question, answers=answers, no_answer_score=1 - best)
