"""Which models a review's fields need, given those that its user has named."""

from collections.abc import Mapping, Sequence

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.review.fields import Field
from unabridged.review.plan import needs_vectors
from unabridged.schema.service import ModelInfo
from unabridged.tasks.table import ENDPOINTS
from unabridged_model.tasks.tag_words import span_labels


def with_taught(fields: Mapping[str, Field], models: Sequence[ModelInfo]) -> dict[str, Field]:
    """A field that names no model takes the last of these that can answer it.

    For a clause, that is one with a label of the field's name.
    """
    chosen = dict(fields)
    for model in models:
        labels = span_labels(model.labels) if model.task == "tag" else []
        for name, field in fields.items():
            if field.kind == "clause" and name in labels:
                kept = field.model_dump(include={"question", "type"})
                chosen[name] = Field(label=name, model=model.name, **kept)
            elif not field.model and (
                (field.label or field.entity) in labels
                or (field.kind, model.task) == ("question", "qa")
            ):
                chosen[name] = field.model_copy(update={"model": model.name})
    return chosen


def sources_for(
    fields: Mapping[str, Field], given: Sequence[ModelInfo], settings: Settings
) -> dict[str, str]:
    """Those that are needed besides the given ones. No other default is downloaded."""
    known = {name: own.source for name, own in settings.model.items()}
    tasks, wanted = {model.task for model in given}, set[str | None]()
    if known != DEFAULT_MODELS:
        return known
    known |= dict([ENDPOINTS["tag"].default_model])
    for field in fields.values():
        wanted |= {field.model, field.classifier}
        if field.question and "qa" not in tasks and not (field.kind == "question" and field.model):
            wanted.add("qa")
        if needs_vectors(field) and "embed" not in tasks:
            wanted.add("vectors")
        if field.entity and not field.model:
            wanted.add("entities")
    return {name: source for name, source in known.items() if name in wanted}
