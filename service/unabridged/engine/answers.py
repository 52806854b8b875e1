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
from unabridged_client.schema.qa import Answer, QAOptions, QAReply, QuestionResult
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.search.structure import Structure
from unabridged_model.text.outline import Outline

YES_OR_NO = (
    "A question that asks for yes or no cannot be answered by a stretch of the text, so it is "
    "never `found`. Put it as a statement to `unabridged judge`, /v1/judge or a field's "
    "`statement`."
)

_HITS = 8  # passages that are looked at before an answer is called absent
_MAX_SEARCHED = 2_000_000  # tokens. The passages of a longer text would take too much memory.
_ASKS_WHERE = re.compile(r"(?i)\b(?:which|what) (?:article|clause|paragraph|section)\b")
_ASKS_YES_OR_NO = re.compile(
    r"(?is)\W*(?:(?:under|in|according to|if)\s(?!wh|how)[^,]*,\s+)?"
    r"(?:can(?:not|['’]t)?|could|may|won['’]t|(?:am|is|are|was|were|do|does|did|must|shall|should"
    r"|will|would|has|have)(?!.*\bor\b))(?:n['’]?t)?\s"
    r"(?!.*\btell\b|(?:you|.*\b(?:know|say|show|specify|state))\b.*\b(?:what|which|who|when|where"
    r"|how)\b)"
)


@dataclass(frozen=True)
class Searched:
    """What the spans were found in."""

    sources: Mapping[str, Source]  # by their answers' `document_id`
    is_all: bool  # or else an answer may be in what was not read
    found: Found | None = None  # each question's best passages, if those were ranked
    is_meant: bool = True  # or else the question is about some other document


def settled(plan: Plan, reply: QAReply, searched: Searched) -> Program[QAReply]:
    """`reply` has every span. Tables' cells join them, and page furniture goes."""
    options, calibration = cast("QAOptions", plan.options), plan.model.calibration
    sources, found, results = searched.sources, searched.found, []
    structures = yield from structures_of(sources)
    spans = [result.answers for result in reply.results]
    merged = yield from with_cells(plan, options.questions, spans, sources, structures)
    can_be_absent = searched.is_all and (found or reply.usage.tokens <= _MAX_SEARCHED)
    for number, question in enumerate(options.questions):
        can_be_found = searched.is_meant and not asks_yes_or_no(question)
        own = merged[number]
        if not _ASKS_WHERE.search(question):
            own = [x for x in own if not _outline(x, structures).is_number(x.start, x.text)]
        answers = [*_placed(own, structures, calibration, can_be_found)]
        best = answers[0].score if answers else 0
        status = answers[0].status if answers else "absent"
        if status == "absent" and not can_be_absent:
            status = "unsure"
        elif status == "absent":  # the model's doubt may be due to the question's wording
            if not found:
                found = yield from find(None, Chosen([*sources.values()]), options.questions, _HITS)
            hits = found.hits[number][:_HITS]
            if "" not in sources:  # a hit may be in a document of which the model read nothing
                ids = {hit.document for hit in hits} - structures.keys()
                structures |= yield from structures_of({id: found.documents[id] for id in ids})
            if clause := clause_about(question, hits, found, structures):
                status = "unsure"
                if options.allow_no_answer is None:
                    answers = [clause.model_copy(update={"score": best}), *_apart(answers, clause)]
        if options.allow_no_answer:
            answers = [answer for answer in answers if answer.score >= calibration.threshold]
        elif options.allow_no_answer is None and status == "absent":
            answers = []
        elif options.allow_no_answer is None and calibration.is_fitted:
            answers[1:] = [answer for answer in answers[1:] if answer.status != "absent"]
        results.append(
            QuestionResult(
                question=question,
                status=status,
                answers=answers[: options.top_k],
                no_answer_score=1 - best,
            )
        )
    warnings = reply.warnings + [YES_OR_NO] * any(map(asks_yes_or_no, options.questions))
    return reply.model_copy(update={"results": results, "warnings": warnings})


def asks_yes_or_no(question: str) -> bool:
    return bool(_ASKS_YES_OR_NO.match(question))


def _outline(answer: Answer, structures: Mapping[str, Structure]) -> Outline:
    return structures[answer.document_id or ""].outline


def _apart(answers: Sequence[Answer], other: Answer) -> Iterator[Answer]:
    for each in answers:
        is_clear = each.end <= other.start or other.end <= each.start
        if is_clear or each.document_id != other.document_id:
            yield each


def _placed(
    answers: Sequence[Answer],
    structures: Mapping[str, Structure],
    calibration: Calibration,
    can_be_found: bool,
) -> Iterator[Answer]:
    """Each with its section and its status, and none in page furniture."""
    for answer in answers:
        outline, whole = _outline(answer, structures), (answer.start, answer.end)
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
