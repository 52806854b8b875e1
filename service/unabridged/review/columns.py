"""Each field as the ordinary requests that fill its cells."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass

from unabridged.engine.catalog import AnyPlan
from unabridged.engine.consulting import SecondReader
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.model import TaughtModel
from unabridged.engine.plan import Plan
from unabridged.review.lessons import TaughtField, definition_of, with_lessons
from unabridged.review.rules.chances import CANDIDATES
from unabridged.review.rules.table import CLAUSE_RULES, OPENING_RULES
from unabridged.store.record import digest
from unabridged_client.errors import InputError, NotFoundError
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_client.schema.common import Options
from unabridged_client.schema.fields import Field
from unabridged_client.schema.judge import JudgeOptions
from unabridged_client.schema.qa import QAOptions
from unabridged_client.schema.tag import TagOptions

REVISION = 11  # Raise it whenever the same replies would give another cell.


Planner = Callable[[Options], AnyPlan]


@dataclass(frozen=True)
class Column:
    field: Field
    options: Options | None  # the request that decides its status, unless a rule needs none
    follow_up: QAOptions | None  # asked of the quote
    key: str  # all that its cells depend on, besides the document
    second: SecondReader | None = None  # who settles its unsure cells
    untaught: "Column | None" = None  # the same without its lesson, if it has one


def plan_columns(
    fields: Mapping[str, Field],
    served: Container[str],
    plan: Planner,
    second: SecondReader | None = None,
) -> dict[str, Column]:
    """Check every field against the models, before any document is read."""
    columns = {}
    for name, field in fields.items():
        if field.kind == "clause" and field.model:
            field = _taught(name, field, plan)
        options, follow_up = _requests(name, field, served)
        try:
            plans = [plan(each) for each in (options, follow_up) if each]
        except (InputError, NotFoundError) as error:
            raise InputError(f"The field {name!r}: {error}") from None
        encoder = plans[0].encoder if plans and not isinstance(plans[0], Plan) else None
        mark = encoder.passages.model.fingerprint if encoder else None
        marks = [
            *(each.model.fingerprint for each in plans),
            mark,
            *([second.mark] if second else []),
        ]
        key = digest(REVISION, name, field.model_dump(exclude_defaults=True), marks)
        untaught = None
        if isinstance(field, TaughtField):
            untaught = plan_columns({name: field.untaught}, served, plan)[name]
        columns[name] = Column(field, options, follow_up, key, second, untaught)
    return columns


def _taught(name: str, field: Field, plan: Planner) -> Field:
    """With the further wordings that its model holds for it."""
    try:
        model = plan(TagOptions(model=field.model)).model
    except (InputError, NotFoundError) as error:
        raise InputError(f"The field {name!r}: {error}") from None
    lessons = model.manifest.lessons if isinstance(model, TaughtModel) else {}
    if name not in lessons or lessons[name].definition != definition_of(field):
        raise InputError(
            f"The model {field.model!r} was not taught the field {name!r} as it is defined here. "
            "Teach it again with these --fields, or remove the field's `model`."
        )
    return with_lessons(field.model_copy(update={"model": None}), [lessons[name]])


def _requests(
    name: str, field: Field, served: Container[str]
) -> tuple[Options | None, QAOptions | None]:
    def model(task: str, named: str | None) -> str | None:
        usual = ENDPOINTS[task].default_model[0]
        return named or (usual if usual in served else None)

    rules = OPENING_RULES if field.kind == "rule" else CLAUSE_RULES
    if field.rule and field.rule not in rules:
        raise InputError(
            f"The field {name!r}: {'without' if field.kind == 'rule' else 'with'} a clause, its "
            f"`rule` must be one of {', '.join(rules)}."
        )
    if field.kind == "rule":
        return None, None
    if field.statements:
        return JudgeOptions(model=field.model, statements=field.statements), None
    question = None
    if field.question:
        question = QAOptions(
            model=model("qa", field.model if field.kind == "question" else None),
            questions=[field.question],
            top_k=3,
            allow_no_answer=None if field.kind == "question" else False,
            focus=field.kind == "question" and not field.within,
        )
    if field.kind == "clause":
        count = CANDIDATES if field.rule else 1
        return TagOptions(wordings={name: field.wording}, threshold=0, top_k=count), question
    if field.label:
        return TagOptions(model=field.model, labels=[field.label], threshold=0, top_k=1), question
    if field.entity:
        return TagOptions(model=model("tag", field.model), labels=[field.entity]), None
    return question or ClassifyOptions(model=field.classifier, evidence=1), None
