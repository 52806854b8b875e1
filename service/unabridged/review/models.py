"""Which models a review's fields need, given those that its user has named."""

from collections.abc import Mapping, Sequence

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.sentences import plain
from unabridged.review.lessons import definition_of
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.service import ModelInfo
from unabridged_model.tasks.tag_words import span_labels


def with_taught(fields: Mapping[str, Field], models: Sequence[ModelInfo]) -> dict[str, Field]:
    """A field that names no model takes the last of these that can answer it.

    A clause takes a model's lesson for it. Only if teaching never saw the field, and it has no
    rule, is it replaced by a label of its name.
    """
    chosen = dict(fields)
    for model in models:
        labels = list(model.labels if model.task == "tag" else ())
        if model.head != "sentences":
            labels = list(span_labels(tuple(labels)))
        alike = {name_key(label): label for label in labels}
        for name, field in fields.items():
            helps = _helps(model, name, field)
            if field.kind == "clause" and (field.rule or field.model or helps is not None):
                if helps and not field.model:
                    chosen[name] = field.model_copy(update={"model": model.name})
            elif field.kind == "clause" and name_key(name) in alike:
                kept = field.model_dump(include={"question", "type"})
                chosen[name] = Field(
                    label=name if name in labels else alike[name_key(name)],
                    model=model.name,
                    **kept,
                )
            elif not field.model and (
                (field.label or field.entity) in labels
                or (field.kind, model.task) == ("question", "qa")
                or (field.statements and _judges(model, field.statements))
            ):
                chosen[name] = field.model_copy(update={"model": model.name})
    return chosen


def passed_over(fields: Mapping[str, Field], model: ModelInfo) -> list[str]:
    """The clause fields that it has a label for, but that teaching did not try as they are."""
    labels = set(map(name_key, model.labels))
    return [
        name
        for name, field in fields.items()
        if field.kind == "clause" and not field.model and name_key(name) in labels
        if model.task == "tag" and _helps(model, name, field) is None
    ]


def sources_for(
    fields: Mapping[str, Field], given: Sequence[ModelInfo], settings: Settings
) -> dict[str, str]:
    """Those that are needed besides the given ones. No other default is downloaded."""
    known = {name: own.source for name, own in settings.model.items()}
    tasks, wanted = {model.task for model in given}, set[str | None]()
    if is_default := known == DEFAULT_MODELS:
        known |= dict(ENDPOINTS[task].default_model for task in ("tag", "judge"))
    for name, field in fields.items():
        own = field.model or field.classifier
        if own not in (None, *known, *(model.name for model in given)):
            raise InputError(f"The field {name!r} needs a model. Give --model {own}=SOURCE.")
        if field.label and not own and is_default:
            raise InputError(
                f"The field {name!r} needs a model that has the label {field.label!r}. Give it as "
                "--model NAME=SOURCE."
            )
        wanted.add(own)
        if field.question and "qa" not in tasks and not (field.kind == "question" and own):
            wanted.add("qa")
        if _needs_vectors(field) and "embed" not in tasks:
            wanted.add("vectors")
        if field.statements and not own:
            wanted.add("judge")
        if field.entity and not own:
            wanted.add("entities")
    return {name: known[name] for name in known if name in wanted or not is_default}


def _helps(model: ModelInfo, name: str, field: Field) -> bool | None:
    """None unless teaching tried the field as it is."""
    return model.lessons.get(f"{name}:{definition_of(field)}")


def _judges(model: ModelInfo, statements: Sequence[str]) -> bool:
    taught = set(map(plain, model.labels)) if model.task == "judge" else set()
    return model.zero_shot or set(map(plain, statements)) <= taught


def _needs_vectors(field: Field) -> bool:
    return bool(field.statements) or (
        not field.examples
        if field.kind == "clause"
        else field.kind == "question" and not field.within
    )


def name_key(name: str) -> str:
    """A label is a field's if this is the same for both."""
    return "".join(filter(str.isalnum, name.casefold()))
