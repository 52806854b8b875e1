"""A dataset to a taught model."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.teaching.clauses import ClauseHead
from unabridged_model.teaching.fit_clauses import fit_clauses
from unabridged_model.teaching.fit_labels import fit_labels
from unabridged_model.teaching.fit_statements import fit_statements
from unabridged_model.teaching.labels import LabelHead
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.taught import Base, Taught, TaughtManifest

MIN_DOCUMENTS = 2
MAX_LABELS = 200  # each has a weight for every term

_HEADS: dict[str, Any] = {"tag": "sentences", "judge": "statements"}


def check(dataset: Dataset) -> None:
    """Refuse what cannot be taught, before any document is read."""
    if dataset.task == "qa":
        raise InputError(
            f"{dataset.path} holds questions, and `teach` learns spans, statements or labels. To "
            "train on answers, use `unabridged finetune`."
        )
    if len(dataset.documents) < MIN_DOCUMENTS:
        raise InputError(
            f"{dataset.path} holds one document. Teaching checks itself on documents that it has "
            f"not seen, so it needs at least {MIN_DOCUMENTS}, and 20 are a good start."
        )
    if dataset.task == "judge" and not dataset.labels:
        raise InputError(f'No statement in {dataset.path} has "evidence", which teaching needs.')
    if not 1 <= len(dataset.labels) <= MAX_LABELS:
        raise InputError(
            f"{dataset.path} has {len(dataset.labels):,} labels, and `teach` takes from 1 to "
            f"{MAX_LABELS}. Check which column or field holds them."
        )
    kinds = Counter(each.labels for each in dataset.documents)
    if dataset.task == "classify" and len(kinds) == 1:
        raise InputError(
            f"Every document of {dataset.path} has the label {dataset.labels[0]!r}. Add some that "
            "do not."
        )


def teach(
    dataset: Dataset,
    texts: Sequence[Sentences],
    base: Base | None = None,
    on_progress: Callable[[float], object] = lambda share: None,
) -> Taught:
    """`texts` are the documents' sentences, with the vectors of `base` if there is one."""
    check(dataset)
    documents, labels, is_multi_label = dataset.documents, dataset.labels, dataset.is_multi_label
    for document, text in zip(documents, texts, strict=True):
        if not text.num_words:
            raise InputError(f"{document.place}: the text has no words to learn from.")
    head: ClauseHead | LabelHead
    if dataset.task == "tag":
        head, cells = fit_clauses(documents, texts, labels, on_progress)
    elif dataset.task == "judge":
        head, cells = fit_statements(documents, texts, labels, on_progress)
    else:
        head, cells = fit_labels(
            documents, texts, labels, on_progress, is_multi_label=is_multi_label
        )
    counts = Counter(label for each in documents for label in each.labels)
    manifest = TaughtManifest(
        head=_HEADS.get(dataset.task, "multi_label" if is_multi_label else "single_label"),
        labels=labels,
        base=base if len(head.directions) else None,
        num_documents=len(documents),
        overall=cells.quality(),
        quality={
            label: cells.quality(number).model_copy(update={"documents": counts[label]})
            for number, label in enumerate(labels)
        },
    )
    return Taught(manifest, head)
