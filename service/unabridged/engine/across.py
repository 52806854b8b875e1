"""Focused questions: of one document, of those that a question names, or of each in turn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from unabridged.engine.answers import Searched, settled
from unabridged.engine.focus import Focus
from unabridged.engine.naming import Named, named
from unabridged.engine.search import Chosen, Scope, find, sources_of
from unabridged.engine.steps import Collection, Members, Program, ReadWindows
from unabridged.files.content import listing
from unabridged_client.errors import InputError
from unabridged_client.schema.common import MAX_TEXTS, FocusUsage
from unabridged_client.schema.qa import QAReply, QuestionResult

_SURE = "absent", "unsure", "found"


def answer_across(focus: Focus, scope: Scope, per_document: bool = False) -> Program[QAReply]:
    """From the best passages of several documents."""
    questions, names = focus.options.questions, (yield from _names(scope))
    meanings = []
    for question in questions:
        meanings.append((yield from named(question, scope, names)))
    if not per_document and meanings == [Named(question) for question in questions]:
        return (yield from focused(focus, scope))
    groups = [
        [frozenset([id]) for id in names if id in (x.ids or names)] if per_document else [x.ids]
        for x in meanings
    ]
    if (count := sum(map(len, groups))) > MAX_TEXTS:
        raise InputError(
            f"With `per_document` that makes {count:,} answers, and the limit is {MAX_TEXTS}. "
            "Narrow it with `where`, or start a review."
        )
    replies, results = [], []
    for question, meaning, group in zip(questions, meanings, groups, strict=True):
        own, alone = [], focus.asking(meaning.question, top_k=1 if per_document else None)
        for ids in group or [None]:
            own.append((yield from focused(alone, _narrowed(scope, ids), not meaning.unknown)))
        replies += own
        results.append(_joined(question, [reply.results[0] for reply in own]))
    notes = (note for meaning in meanings for note in _notes(meaning, names))
    warnings = dict.fromkeys([*notes, *(x for reply in replies for x in reply.warnings)])
    usage = FocusUsage.total([reply.usage for reply in replies])
    changes = {"results": results, "warnings": list(warnings), "usage": usage}
    return replies[0].model_copy(update=changes)


def focused(focus: Focus, scope: Scope, is_meant: bool = True) -> Program[QAReply]:
    questions = focus.options.questions
    found = yield from find(focus.encoder, scope, questions, focus.num_hits, is_quick=True)
    packs = focus.packs(found.hits)
    texts = [(packed.text, focus.task(number, packed)) for number, packed in packs]
    reply = focus.reply(found, packs, (yield from ReadWindows(focus.model, texts)))
    sources = sources_of(scope, found, (hit for _, packed in packs for hit in packed.hits))
    searched = Searched(sources, found.is_all, found, is_meant)
    return (yield from settled(focus.plan, reply, searched))


def _names(scope: Scope) -> Program[Mapping[str, str | None]]:
    if isinstance(scope, Collection):
        return (yield from Members(scope))
    return {x.id: x.name for x in scope.sources if not isinstance(x, str)}


def _notes(meaning: Named, names: Mapping[str, str | None]) -> Iterator[str]:
    if meaning.unknown:
        yield f'No document is named "{meaning.unknown}", or has it.'
    if meaning.ids and len(meaning.ids) < len(names):
        read = listing(sorted(names.get(id) or id for id in meaning.ids))
        yield (
            f'"{meaning.name}" was taken for a name, so only {len(meaning.ids):,} of '
            f"{len(names):,} documents were asked: {read}."
        )


def _narrowed(scope: Scope, ids: frozenset[str] | None) -> Scope:
    if ids is None:
        return scope
    if isinstance(scope, Collection):
        return replace(scope, ids=ids)
    own = [x for x in scope.sources if not isinstance(x, str) and x.id in ids]
    return Chosen(own, scope.warnings)


def _joined(question: str, results: Sequence[QuestionResult]) -> QuestionResult:
    answers = [answer for result in results for answer in result.answers]
    return QuestionResult(
        question=question,
        status=max((result.status for result in results), key=_SURE.index),
        answers=sorted(answers, key=lambda answer: -answer.score),
        no_answer_score=min(result.no_answer_score for result in results),
    )
