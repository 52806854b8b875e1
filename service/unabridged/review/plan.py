"""A review of one document as a series of ordinary requests. Who carries them out is left open."""

from collections import defaultdict
from collections.abc import Callable, Container, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unabridged.errors import NotFoundError
from unabridged.review.cells import Cutter, with_answer
from unabridged.review.fields import Field
from unabridged.review.schema import Cell, Row
from unabridged.state.records import Record, digest
from unabridged.tasks.catalog import AnyPlan
from unabridged.tasks.classify import ClassifyOptions
from unabridged.tasks.model import Model
from unabridged.tasks.qa import QAOptions
from unabridged.tasks.schema import Options, Reply
from unabridged.tasks.sentences import SentencePlan
from unabridged.tasks.table import ENDPOINTS
from unabridged.tasks.tag import TagOptions
from unabridged_model.errors import InputError

REVISION = 2  # Raise it whenever the same replies would give another cell.

_QUESTIONS_AT_ONCE = 8


class CellRecord(Record):
    """A cell as it is kept for the next review, with its replies' warnings."""

    cell: Cell
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    options: Options
    text: str | None = None  # an excerpt to read, instead of the document


@dataclass(frozen=True)
class Column:
    field: Field
    options: Options  # the request that decides its status
    follow_up: QAOptions | None  # asked of the quote
    key: str  # all that its cells depend on, besides the document
    vectors: str | None  # the fingerprint of the model whose passages it reads


Steps = Generator[Step, Any, dict[str, CellRecord]]


def plan_columns(
    fields: Mapping[str, Field],
    served: Container[str],
    plan: Callable[[Options], AnyPlan],
    vectors: Callable[[], Model | None],
) -> dict[str, Column]:
    """Check every field against the models, before any document is read."""
    columns = {}
    for name, field in fields.items():
        options, follow_up = _requests(name, field, served)
        try:
            plans = [plan(each) for each in (options, follow_up) if each]
        except (InputError, NotFoundError) as error:
            raise InputError(f"The field {name!r}: {error}") from None
        if isinstance(plans[0], SentencePlan):
            encoder = plans[0].passages and plans[0].passages.model
        else:
            encoder = vectors() if options.is_focused else None
        mark = encoder.fingerprint if encoder else None
        marks = [*(each.model.fingerprint for each in plans), mark]
        key = digest(REVISION, name, field.model_dump(exclude_defaults=True), marks)
        columns[name] = Column(field, options, follow_up, key, mark)
    return columns


def fill(
    columns: Mapping[str, Column], text: str, warnings: Sequence[str], max_questions: int
) -> Steps:
    """Yield each request and be sent its reply. Fields share a request where they can."""
    cutter, records = Cutter(text, warnings), {}
    for names in _groups(columns, min(max_questions, _QUESTIONS_AT_ONCE)):
        within = columns[names[0]].field.within
        options = _joined([columns[name].options for name in names])
        excerpt = text[:within] if within else None
        reply = (yield Step(options, excerpt)) if excerpt is None or excerpt.strip() else None
        for number, name in enumerate(names):
            field, replies = columns[name].field, [reply] if reply else []
            if field.kind == "question":
                cell = cutter.of_answers(field, reply.results[number].answers if reply else [])
            elif field.kind == "classifier":
                cell = cutter.of_verdict(field, replies[0])
            else:
                label = field.label or field.entity or name
                spans = [span for span in replies[0].spans if span.label == label]
                cell = (cutter.of_entities if field.entity else cutter.of_clause)(field, spans)
            if cell.quote and (follow_up := columns[name].follow_up):
                replies.append((yield Step(follow_up, cell.quote)))
                cell = with_answer(field, cell, replies[-1].results[0].answers)
            records[name] = CellRecord(cell=cell, warnings=_warnings(replies, warnings))
    return records


def advance(steps: Steps, reply: Reply | None) -> Step | dict[str, CellRecord]:
    """The next request, or after the last the cells."""
    try:
        return steps.send(reply)
    except StopIteration as end:
        records: dict[str, CellRecord] = end.value
        return records


def row_of(file: str, warnings: Sequence[str], records: Mapping[str, CellRecord]) -> Row:
    own = (warning for record in records.values() for warning in record.warnings)
    cells = {name: record.cell for name, record in records.items()}
    return Row(file=file, cells=cells, warnings=list(dict.fromkeys([*warnings, *own])))


def _requests(name: str, field: Field, served: Container[str]) -> tuple[Options, QAOptions | None]:
    def model(task: str, named: str | None) -> str | None:
        usual = ENDPOINTS[task].default_model[0]
        return named or (usual if usual in served else None)

    question = None
    if field.question:
        question = QAOptions(
            model=model("qa", field.model if field.kind == "question" else None),
            questions=[field.question],
            top_k=3,
            allow_no_answer=False,
            focus=field.kind == "question" and not field.within,
        )
    if field.kind == "clause":
        return TagOptions(wordings={name: field.wording}, threshold=0, top_k=1), question
    if field.label:
        return TagOptions(model=field.model, labels=[field.label], threshold=0, top_k=1), question
    if field.entity:
        return TagOptions(model=model("tag", field.model), labels=[field.entity]), None
    return question or ClassifyOptions(model=field.classifier, evidence=1), None


def _groups(columns: Mapping[str, Column], max_questions: int) -> list[list[str]]:
    groups = defaultdict[object, list[str]](list)
    for name, column in columns.items():
        groups[column.field.kind, column.options.model, column.field.within].append(name)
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
