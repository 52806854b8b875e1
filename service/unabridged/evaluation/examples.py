"""Which of a data file's examples are used, and how its labels become the model's."""

import random
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Dataset, Document, Question
from unabridged_model.tasks.tag_words import OUTSIDE, span_labels

_MAX_LISTED = 20


def sample(dataset: Dataset, limit: int | None, seed: int = 0) -> Dataset:
    """At most `limit` documents or questions, drawn at random. A larger limit only adds to them."""
    documents = dataset.documents
    places = [(n, k) for n, each in enumerate(documents) for k in range(len(each.questions) or 1)]
    random.Random(seed).shuffle(places)
    chosen: defaultdict[int, list[Question]] = defaultdict(list)
    for number, question in sorted(places[:limit]):
        chosen[number] += documents[number].questions[question : question + 1]
    kept = (replace(documents[n], questions=tuple(asked)) for n, asked in chosen.items())
    return replace(dataset, documents=tuple(kept))


def parse_renames(pairs: Sequence[str], dataset: Dataset) -> dict[str, str]:
    """From DATA=MODEL pairs. Either name may hold an equals sign itself."""
    renames: dict[str, str] = {}
    for pair in pairs:
        name = max((x for x in dataset.labels if pair.startswith(f"{x}=")), key=len, default=None)
        if name is None or pair == f"{name}=":
            raise InputError(
                f"--label {pair} is not DATA=MODEL, where DATA is a label of {dataset.path}: "
                f"{_listed(dataset.labels) or 'it has none'}."
            )
        if name in renames:
            raise InputError(f"--label maps {name!r} twice.")
        renames[name] = pair[len(name) + 1 :]
    return renames


def relabel(
    dataset: Dataset, renames: Mapping[str, str], labels: Sequence[str], has_prefixes: bool = True
) -> Dataset:
    """Give each document the model's own labels. Case is ignored where that leaves no doubt."""
    if dataset.task == "tag":  # spans that are mapped to "O" are left out
        labels = [*(span_labels(tuple(labels)) if has_prefixes else labels), OUTSIDE]

    def match(name: str) -> str | None:
        alike = [label for label in labels if label.casefold() == name.casefold()]
        return name if name in labels else alike[0] if len(alike) == 1 else None

    matches = {name: match(renames.get(name, name)) for name in dataset.labels}
    if unknown := [name for name, label in matches.items() if label is None]:
        free = [label for label in labels if label not in matches.values()] or labels
        flags = (shlex.quote(f"{name}={_guess(name, free)}") for name in unknown[:_MAX_LISTED])
        raise InputError(
            f"The model has no label {_listed([renames.get(name, name) for name in unknown])}. "
            f"Its labels are {_listed(labels)}. Say which one each label of {dataset.path} means, "
            f"as in: --label {' --label '.join(flags)}"
        )

    def renamed(each: Document) -> Document:
        if dataset.task == "tag":
            spans = (span._replace(label=str(matches[span.label])) for span in each.spans)
            return each.with_spans(span for span in spans if span.label != OUTSIDE)
        return replace(each, labels=tuple(sorted({str(matches[name]) for name in each.labels})))

    return replace(dataset, documents=tuple(map(renamed, dataset.documents)))


def _guess(name: str, labels: Sequence[str]) -> str:
    """For the example in a message only."""
    if name.isdecimal() and int(name) < len(labels):
        return labels[int(name)]
    return next((x for x in labels if x.casefold().startswith(name.casefold())), "MODEL_LABEL")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(map(repr, names[:_MAX_LISTED])) + more
