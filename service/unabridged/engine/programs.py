"""Every request as a program: the one place that chooses between windows, focus and sentences."""

from collections.abc import Sequence

from unabridged.engine.across import focused
from unabridged.engine.answers import Searched, settled
from unabridged.engine.catalog import AnyPlan
from unabridged.engine.consulting import reconsidered
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.focus import Focus
from unabridged.engine.judging import Judging, judged
from unabridged.engine.plan import Plan, Source, about, is_read_whole, reply_to
from unabridged.engine.search import Chosen
from unabridged.engine.sentences import SentencePlan
from unabridged.engine.steps import (
    Encode,
    Passages,
    Program,
    Read,
    Text,
    pausing,
)
from unabridged_client.schema.common import Reply, Usage
from unabridged_client.schema.judge import JudgeReply
from unabridged_client.schema.qa import QAReply
from unabridged_client.text.checks import is_blank
from unabridged_model.reading.reading import AnyReading

_MAX_SIGNS = 1000  # characters that are tokenised here, and not in a replica


def answer(plan: AnyPlan, source: Source) -> Program[Reply]:
    reply = yield from first_answer(plan, source)
    if isinstance(plan, Judging) and plan.reads_all and reply.usage.windows is None:
        return reply  # so far. A job makes one after each slice, and the second reader costs money.
    if isinstance(reply, JudgeReply) and isinstance(plan, Judging | SentencePlan) and plan.second:
        return (yield from reconsidered(reply, plan.second, plan.encoder, source))
    return reply


def first_answer(plan: AnyPlan, source: Source) -> Program[Reply]:
    """Without the second reader."""
    [reply] = yield from answer_each(plan, [source])
    return reply


def answer_each(plan: AnyPlan, sources: Sequence[Source]) -> Program[list[Reply]]:
    replies = []
    if isinstance(plan, Plan):
        for readings, source in zip((yield from Read(plan, sources)), sources, strict=True):
            replies.append((yield from conclude(plan, readings, source)))
        return replies
    for source in sources:
        if isinstance(plan, Focus):
            replies.append((yield from _by_focus(plan, source)))
        elif isinstance(plan, Judging):
            replies.append((yield from judged(plan, source)))
        else:
            replies.append((yield from _by_sentences(plan, source)))
    return replies


def conclude(plan: Plan, readings: Sequence[AnyReading], source: Source) -> Program[Reply]:
    """The reply from readings of a source's windows. Its layout counts once they have ended."""
    reply = reply_to(plan, readings, source)
    if not isinstance(reply, QAReply):
        return reply
    is_read = all(reading.is_finished for reading in readings)
    searched = Searched({"": source if is_read else ""}, is_read and is_read_whole(source))
    return (yield from settled(plan, reply, searched))


def answer_batch(plan: AnyPlan, texts: Sequence[str]) -> Program[list[Reply]]:
    """A blank text fails nothing: it gets a bare `Reply`, which has a warning and no result."""
    filled = {number: text for number, text in enumerate(texts) if not _is_empty(plan, text)}
    read = (yield from answer_each(plan, list(filled.values()))) if filled else []
    replies, model = dict(zip(filled, read, strict=True)), plan.model
    return [
        replies.get(number)
        or Reply(
            model=model.name,
            fingerprint=model.fingerprint,
            usage=Usage(tokens=0, windows=0, windows_read=0),
            warnings=[f"The text at index {number} is blank, so it was not read."],
        )
        for number in range(len(texts))
    ]


def answer_together(plan: AnyPlan, texts: Sequence[str]) -> Program[Reply]:
    """One reply about several texts, such as their order."""
    replies = yield from answer_batch(plan, texts)
    return ENDPOINTS[plan.options.task].combine(plan.options, replies)


def _is_empty(plan: AnyPlan, text: str) -> bool:
    if is_blank(text):
        return True
    return isinstance(plan, Plan) and len(text) <= _MAX_SIGNS and not plan.model.reads(text)


def _by_focus(focus: Focus, source: Source) -> Program[Reply]:
    reply = yield from focused(focus, Chosen([source]))
    for found in (each for result in reply.results for each in result.answers):
        found.document_id = None  # the reply names its one document
    return reply.model_copy(update={"document": about(source)})


def _by_sentences(plan: SentencePlan, source: Source) -> Program[Reply]:
    text = yield from Text(source)
    if not plan.encoder:
        return (yield from pausing(plan.reply(source, text, (), ())))
    [table] = yield from Passages(plan.encoder.passages, [source])
    vectors = yield from Encode(plan.encoder.query, plan.queries)
    return (yield from pausing(plan.reply(source, text, table.passages, vectors)))
