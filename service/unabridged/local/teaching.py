"""Teaching a model into a folder, from labelled data or a corrected table."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from unabridged.config.loading import load_settings
from unabridged.local.reader import Reader
from unabridged.progress import Log
from unabridged.review.corrections import load_corrections
from unabridged.review.edited import is_table
from unabridged.review.lessons import UNTEACHABLE, is_teachable, joined, learn
from unabridged.review.models import name_key
from unabridged.terminal import printable
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import BUILT_IN, Field, FieldsSource, join_fields, load_fields
from unabridged_client.schema.lessons import LessonsReport, Unused
from unabridged_export.cache import resolve
from unabridged_export.staging import staged
from unabridged_model.bundle.manifest import TaskName
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.sentences import Sentences, whole
from unabridged_model.teaching.taught import FILES, Base, Lesson, Taught
from unabridged_model.teaching.teach import check, teach

SHORT = 20  # characters: a usual span that is shorter is a name or a date, and no clause


logger = logging.getLogger(__name__)


def teach_into(
    out: Path,
    data: Path,
    task: TaskName | None,
    source: str | None,
    fields: Sequence[FieldsSource] = (),
    **runtime: Any,
) -> tuple[Taught, LessonsReport]:
    """Labels are tried as lessons for these fields, and for the built-in ones."""
    known = load_fields(BUILT_IN) | (join_fields(fields) if fields else {})
    out, data = out.expanduser().resolve(), data.expanduser()
    _check_replaceable(out)
    with staged(out) as draft:
        dataset = (
            load_corrections(data, load_settings(), task)
            if is_table(data)
            else load_dataset(data, task, prefers_spans=True)
        )
        check(dataset)
        _warn_of_names(dataset)
        logger.info("Learning from %d documents.", len(dataset.documents))
        if source:
            texts, base = _with_vectors(dataset, source, **runtime)
        else:
            texts, base = [Sentences.of(each.text) for each in dataset.documents], None
        taught = teach(dataset, texts, base, Log())
        lessons, report = _lessons(dataset, known if dataset.task == "tag" else {})
        taught = replace(taught, manifest=taught.manifest.model_copy(update={"lessons": lessons}))
        taught.save(draft)
        _check_replaceable(out)
    return taught, report


def _lessons(
    dataset: Dataset, known: Mapping[str, Field]
) -> tuple[dict[str, Lesson], LessonsReport]:
    by_key = {name_key(name): name for name in known}
    names = {x: by_key[name_key(x)] for x in dataset.labels if name_key(x) in by_key}
    fields = {name: known[name] for name in names.values() if is_teachable(known[name])}
    documents = [
        replace(
            each.with_spans(
                x._replace(label=names[x.label]) for x in each.spans if x.label in names
            ),
            unknown=frozenset(names[x] for x in each.unknown if x in names),
        )
        for each in dataset.documents
    ]
    learnt = whole(learn(fields, documents))
    lessons = {
        name: joined(fields[name], (x.get(name) for x in learnt.lessons))
        for name in learnt.report.fields
    }
    others = [
        Unused(field=x, documents=[y.id for y in documents if x in y.labels], reason=UNTEACHABLE)
        for x in names.values()
        if x not in fields and known[x].kind not in ("clause", "label")  # which take the label
    ]
    return lessons, learnt.report.model_copy(update={"unused": [*learnt.report.unused, *others]})


def _warn_of_names(dataset: Dataset) -> None:
    lengths = defaultdict[str, list[int]](list)
    for span in (span for document in dataset.documents for span in document.spans):
        lengths[span.label].append(span.end - span.start)
    if short := sorted(label for label, own in lengths.items() if median(own) < SHORT):
        logger.warning(
            "The spans of %s are a few words long, but a taught model gives whole sentences, and "
            "the figures are for those. To mark names exactly, use `unabridged finetune`.",
            printable(", ".join(short)),
        )


def _check_replaceable(out: Path) -> None:
    if out.exists() and not (out.is_dir() and all(file.name in FILES for file in out.iterdir())):
        raise InputError(
            f"{out} holds something other than a taught model, and teaching would replace it. "
            "Give a new or empty folder."
        )


def _with_vectors(dataset: Dataset, source: str, **runtime: Any) -> tuple[list[Sentences], Base]:
    if (path := Path(source).expanduser()).is_dir():
        source = str(path.resolve())
    manifest = resolve(source, load_settings(**runtime).precision).manifest
    if manifest.task != "embed":
        raise InputError(f"{source} gives no vectors. Give --base a sentence-transformers model.")
    reader, texts, on_progress = Reader({"vectors": source}, **runtime), [], Log()
    for document in dataset.documents:
        texts.append(Sentences.of(document.text, reader.passages(document.text)))
        on_progress(len(texts) / len(dataset.documents))
    return texts, Base(source=source, origin=manifest.source, dimensions=manifest.dimensions)
