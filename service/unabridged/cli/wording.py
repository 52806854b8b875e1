"""Replies as lines for a person."""

import re
from collections.abc import Iterator

import typer

from unabridged.replies import Answer, ClassifyReply, Place, QAReply, Verdict

_CONTEXT = 80  # characters on each side of an answer
_PASSAGE = 200

_SPACES = re.compile(r"\s+")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, without the control characters by which a document could command a terminal."""
    return _UNPRINTABLE.sub("\ufffd", _SPACES.sub(" ", text))


def answer_lines(reply: QAReply) -> Iterator[str]:
    for result in reply.results:
        yield printable(result.question)
        for answer in result.answers:
            place = f"(score {answer.score:.3f}, {_place(answer)})"
            yield f"  {typer.style(printable(answer.text), bold=True)}  {place}"
            yield f"    {_in_context(answer)}"
        if not result.answers:
            yield "  no answer"
    if reply.usage.windows_read != reply.usage.windows:
        yield f"Read {reply.usage.windows_read:,} of {reply.usage.windows:,} windows."


def label_lines(name: str, reply: ClassifyReply, has_evidence: bool) -> Iterator[str]:
    yield f"{printable(name)}: {typer.style(_verdict(reply), bold=True)}"
    for paragraph in reply.paragraphs or ():
        yield f"  {_verdict(paragraph)}, {_place(paragraph)}: {printable(paragraph.preview)}"
    for window in reply.window_scores or ():
        label = max(window.scores, key=window.scores.__getitem__)
        yield f"  {label} ({window.scores[label]:.3f}), {_place(window)}"
    for passage in reply.evidence if has_evidence else ():
        text = printable(passage.text)
        yield f"  {passage.label} ({passage.score:.3f}), {_place(passage)}"
        yield f"    {text[:_PASSAGE]}{'…' * (len(text) > _PASSAGE)}"


def _verdict(verdict: Verdict) -> str:
    if verdict.label is None:
        return ", ".join(f"{value:.4g}" for value in verdict.scores.values())
    labels = [verdict.label] if verdict.labels is None else verdict.labels
    return ", ".join(f"{label} ({verdict.scores[label]:.3f})" for label in labels) or "no label"


def _place(place: Place) -> str:
    page = f"page {place.page}, " if place.page else ""
    return f"{page}characters {place.start} to {place.end}"


def _in_context(answer: Answer) -> str:
    before = printable(answer.context[: answer.start - answer.context_start]).lstrip()
    after = printable(answer.context[answer.end - answer.context_start :]).rstrip()
    if len(before) > _CONTEXT:
        before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
    return (
        f"{typer.style(before, dim=True)}«{printable(answer.text)}»{typer.style(after, dim=True)}"
    )
