"""Which models a review's fields need, given those that its user has named."""

from collections.abc import Mapping, Sequence

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.sentences import plain
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.service import ModelInfo
from unabridged_model.tasks.tag_words import span_labels


def with_taught(fields: Mapping[str, Field], models: Sequence[ModelInfo]) -> dict[str, Field]:
    """A field that names no model takes the last of these that can answer it.

    For a clause, that is one with a label of the field's name, whatever its case and punctuation.
    """
    chosen = dict(fields)
    for model in models:
        labels = list(model.labels if model.task == "tag" else ())
        if model.head != "sentences":
            labels = list(span_labels(tuple(labels)))
        alike = {_plain(label): label for label in labels}
        for name, field in fields.items():
            if field.kind == "clause" and _plain(name) in alike:
                kept = field.model_dump(include={"question", "type", "rule"})
                chosen[name] = Field(
                    label=name if name in labels else alike[_plain(name)], model=model.name, **kept
                )
            elif not field.model and (
                (field.label or field.entity) in labels
                or (field.kind, model.task) == ("question", "qa")
                or (field.statements and _judges(model, field.statements))
            ):
                chosen[name] = field.model_copy(update={"model": model.name})
    return chosen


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


def _judges(model: ModelInfo, statements: Sequence[str]) -> bool:
    taught = set(map(plain, model.labels)) if model.task == "judge" else set()
    return model.zero_shot or set(map(plain, statements)) <= taught


def _needs_vectors(field: Field) -> bool:
    return bool(field.statements) or (
        not field.examples
        if field.kind == "clause"
        else field.kind == "question" and not field.within
    )


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
