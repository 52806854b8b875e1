"""From the spans that the model found to a question's answers and its status."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from unabridged.engine.clauses import clause_about
from unabridged.engine.plan import Plan, Source
from unabridged.engine.search import Chosen, find
from unabridged.engine.steps import Found, Program, structures_of
from unabridged.engine.table_cells import with_cells
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Options, Status
from unabridged_client.schema.qa import Answer, QAOptions, QAReply, QuestionResult
from unabridged_client.schema.yes_or_no import asks_yes_or_no
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.search.structure import Structure

YES_OR_NO = (
    "A question that asks for yes or no cannot be answered by a stretch of the text, so it is "
    "never `found`. Put it as a statement to `unabridged judge`, /v1/judge or a field's "
    "`statement`."
)

_HITS = 8  # passages that are looked at before an answer is called absent
_MAX_SEARCHED = 2_000_000  # tokens. The passages of a longer text would take too much memory.
_ASKS_WHERE = re.compile(r"(?i)\b(?:which|what) (?:article|clause|paragraph|section)\b")


@dataclass(frozen=True)
class Searched:
    """What the spans were found in."""

    sources: Mapping[str, Source]  # by their answers' `document_id`
    is_all: bool  # or else an answer may be in what was not read
    found: Found | None = None  # each question's best passages, if those were ranked
    is_meant: bool = True  # or else the question is about some other document


def refuse_yes_or_no(options: Options) -> None:
    """For a new request. One that was stored goes on, and is never `found`."""
    if isinstance(options, QAOptions) and options.allow_no_answer is not False:
        for question in filter(asks_yes_or_no, options.questions):
            raise InputError(
                f"{question!r:.200} asks for yes or no, which a stretch of the text cannot say. "
                'Put it as a statement, as in `unabridged judge FILE --statement "The Customer '
                'may assign it."` or with /v1/judge. To get the likeliest stretch all the same, '
                "set `allow_no_answer` to false."
            )


def settled(plan: Plan, reply: QAReply, searched: Searched) -> Program[QAReply]:
    """`reply` has every span. Tables' cells join them, and page furniture goes."""
    options, calibration = cast("QAOptions", plan.options), plan.model.calibration
    questions, structures = options.questions, (yield from structures_of(searched.sources))
    spans = [result.answers for result in reply.results]
    merged = yield from with_cells(plan, questions, spans, searched.sources, structures)
    placed = [
        list(_placed(question, own, structures, calibration, searched.is_meant))
        for question, own in zip(questions, merged, strict=True)
    ]
    can_be_absent = searched.is_all and bool(searched.found or reply.usage.tokens <= _MAX_SEARCHED)
    empty = [n for n, own in enumerate(placed) if can_be_absent and _status(own) == "absent"]
    clauses = yield from _clauses(questions, empty, searched, structures)
    results = []
    for number, answers in enumerate(placed):
        status, clause = _status(answers), clauses.get(number)
        if status == "absent" and (clause or not can_be_absent):
            status = "unsure"
        results.append(
            QuestionResult(
                question=questions[number],
                status=status,
                answers=_shown(answers, clause, status, options, calibration)[: options.top_k],
                no_answer_score=1 - _score(answers),
            )
        )
    warnings = reply.warnings + [YES_OR_NO] * any(map(asks_yes_or_no, questions))
    return reply.model_copy(update={"results": results, "warnings": warnings})


def _status(answers: Sequence[Answer]) -> Status:
    return answers[0].status if answers else "absent"


def _score(answers: Sequence[Answer]) -> float:
    return answers[0].score if answers else 0


def _clauses(
    questions: Sequence[str],
    numbers: Sequence[int],
    searched: Searched,
    structures: Mapping[str, Structure],
) -> Program[dict[int, Answer | None]]:
    """What these questions are about, since the model's doubt may be due to their wording."""
    if not numbers:
        return {}
    scope = Chosen([*searched.sources.values()])
    found = searched.found or (yield from find(None, scope, questions, _HITS))
    hits = {number: found.hits[number][:_HITS] for number in numbers}
    if "" not in searched.sources:  # a hit may be in a document of which the model read nothing
        ids = {hit.document for own in hits.values() for hit in own} - structures.keys()
        more = yield from structures_of({id: found.documents[id] for id in ids})
        structures = {**structures, **more}
    return {n: clause_about(questions[n], hits[n], found, structures) for n in numbers}


def _shown(
    answers: list[Answer],
    clause: Answer | None,
    status: Status,
    options: QAOptions,
    calibration: Calibration,
) -> list[Answer]:
    """Those that `allow_no_answer` asks for."""
    if options.allow_no_answer is not None:
        least = calibration.threshold if options.allow_no_answer else 0
        return [answer for answer in answers if answer.score >= least]
    if status == "absent":
        return []
    if clause:
        answers = [clause.model_copy(update={"score": _score(answers)}), *_apart(answers, clause)]
    others = (x for x in answers[1:] if x.status != "absent" or not calibration.is_fitted)
    return [*answers[:1], *others]


def _apart(answers: Sequence[Answer], other: Answer) -> Iterator[Answer]:
    for each in answers:
        is_clear = each.end <= other.start or other.end <= each.start
        if is_clear or each.document_id != other.document_id:
            yield each


def _placed(
    question: str,
    answers: Sequence[Answer],
    structures: Mapping[str, Structure],
    calibration: Calibration,
    is_meant: bool,
) -> Iterator[Answer]:
    """Each with its section and its status, and none in page furniture."""
    can_be_found = is_meant and not asks_yes_or_no(question)
    for answer in answers:
        outline, whole = structures[answer.document_id or ""].outline, (answer.start, answer.end)
        if outline.is_number(answer.start, answer.text) and not _ASKS_WHERE.search(question):
            continue
        if span := whole if answer.table_cell else outline.without_furniture(*whole):
            start, end = (place - answer.start for place in span)
            status = calibration.status(answer.score)
            changes = {
                "start": span[0],
                "end": span[1],
                "text": answer.text[start:end],
                "page": answer.page and answer.page + answer.text.count("\f", 0, start),
                "section": outline.section_at(span[0]),
                "status": "unsure" if status == "found" and not can_be_found else status,
            }
            yield answer.model_copy(update=changes)
