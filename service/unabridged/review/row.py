"""A review's row, as a program made of the programs of ordinary requests."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pydantic

from unabridged.engine.plan import Document, warnings_about
from unabridged.engine.programs import first_answer
from unabridged.engine.steps import Failure, Program, Text
from unabridged.review.cells import Cutter
from unabridged.review.columns import Column, Planner
from unabridged.review.lessons import is_decisive, weighed
from unabridged.review.rules.chances import Chances
from unabridged.review.rules.chooser import Chooser
from unabridged.review.settling import second_look
from unabridged.review.statements import of_judgements
from unabridged.store.record import Record, digest
from unabridged_client.schema.common import Options, Reply
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import QAOptions
from unabridged_client.schema.reviews import Cell, Row
from unabridged_client.schema.tag import TagOptions, TagReply

_QUESTIONS_AT_ONCE = 8


class CellRecord(Record):
    """A cell as it is kept for the next review, with its replies' warnings."""

    cell: Cell
    warnings: tuple[str, ...] = ()
    is_final: bool = pydantic.Field(default=True, exclude=True)  # or else it is not kept


def fill(
    columns: Mapping[str, Column], document: Document, plan: Planner, max_questions: int
) -> Program[tuple[str, dict[str, CellRecord]]]:
    """A digest of the text, and the cells. Fields share a request where they can."""
    text = yield from Text(document)
    cutter, records = Cutter(text, document.caveats), {}
    chooser = Chooser(cutter, Chances.shipped())
    for names in _groups(columns, min(max_questions, _QUESTIONS_AT_ONCE)):
        within, shared = columns[names[0]].field.within, list[Any]()
        if columns[names[0]].options and (not within or cutter.body[:within].strip()):
            options = _joined([columns[name].options for name in names])
            source = cutter.body[:within] if within else document
            shared.append((yield from first_answer(plan(options), source)))
        for number, name in enumerate(names):
            field, replies = columns[name].field, list(shared)
            if field.kind == "rule":
                cell = chooser.of_opening(field)
            elif not shared:
                cell = cutter.of_answers(field, [])
            elif field.kind == "question":
                result = shared[0].results[number]
                cell = cutter.of_answers(field, result.answers, 1 - result.no_answer_score)
            elif field.statements:
                cell = of_judgements(cutter, field, shared[0].results)
            elif field.kind == "classifier":
                cell = cutter.of_verdict(field, shared[0])
            else:
                cell = _of_spans(chooser, name, field, shared[0])
            if (untaught := columns[name].untaught) and untaught.options and not is_decisive(cell):
                reply = yield from first_answer(plan(untaught.options), document)
                cell = weighed(cell, _of_spans(chooser, name, untaught.field, reply))
            if cell.quote and (follow_up := columns[name].follow_up):
                quote = cutter.body[cell.start : cell.end]
                replies.append((yield from first_answer(plan(follow_up), quote)))
                cell = cutter.with_answer(field, cell, replies[-1].results[0].answers)
            warnings = _warnings(replies, warnings_about(document))
            second = yield from second_look(columns[name], cell, chooser, document, plan)
            if isinstance(second, Failure):
                warnings += (f"The second reader left a cell unsure: {second.cause}.",)
                records[name] = CellRecord(cell=cell, warnings=warnings, is_final=False)
            else:
                records[name] = CellRecord(cell=second, warnings=warnings)
    return digest(text)[:12], records


def row_of(
    file: str, document: Document, text_digest: str, records: Mapping[str, CellRecord]
) -> Row:
    own = (warning for record in records.values() for warning in record.warnings)
    return Row(
        file=file,
        document_id=document.id or None,
        text_digest=text_digest,
        cells={name: record.cell for name, record in records.items()},
        warnings=list(dict.fromkeys([*warnings_about(document), *own])),
    )


def _of_spans(chooser: Chooser, name: str, field: Field, reply: Reply) -> Cell:
    assert isinstance(reply, TagReply)
    cutter, label = chooser.cutter, field.label or field.entity or name
    spans = [span for span in reply.spans if span.label == label]
    spans = [x for x in spans if cutter.outline.without_furniture(x.start, x.end)]
    of_spans = cutter.of_entities if field.entity else cutter.of_clause
    return (chooser.of_clause if field.rule else of_spans)(field, spans)


def _groups(columns: Mapping[str, Column], max_questions: int) -> list[list[str]]:
    groups = defaultdict[object, list[str]](list)
    for name, column in columns.items():
        field, model = column.field, column.options and column.options.model
        apart = name if field.statements else field.kind == "clause" and not field.rule
        groups[field.kind, model, field.within, apart].append(name)
    return [
        names[start : start + size]
        for names in groups.values()
        for size in [max_questions if columns[names[0]].field.kind == "question" else len(names)]
        for start in range(0, len(names), size)
    ]


def _joined(requests: Sequence[Any]) -> Options:
    first: Options = requests[0]
    if isinstance(first, QAOptions):
        return first.model_copy(update={"questions": [each.questions[0] for each in requests]})
    if isinstance(first, TagOptions) and first.wordings:
        wordings = {name: own for each in requests for name, own in each.wordings.items()}
        return first.model_copy(update={"wordings": wordings})
    if isinstance(first, TagOptions):
        return first.model_copy(update={"labels": sorted({each.labels[0] for each in requests})})
    return first


def _warnings(replies: Sequence[Reply], known: Sequence[str]) -> tuple[str, ...]:
    return tuple(each for reply in replies for each in reply.warnings if each not in known)
