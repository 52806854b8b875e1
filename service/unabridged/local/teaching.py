"""Teaching a model into a folder, from labelled data or a corrected table."""

import logging
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from unabridged.config.loading import load_settings
from unabridged.local.reader import Reader
from unabridged.progress import Log
from unabridged.review.corrections import load_corrections
from unabridged.review.edited import is_table
from unabridged.terminal import printable
from unabridged_client.errors import InputError
from unabridged_export.cache import resolve
from unabridged_export.staging import staged
from unabridged_model.bundle.manifest import TaskName
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.taught import FILES, Base, Taught
from unabridged_model.teaching.teach import check, teach

SHORT = 20  # characters: a usual span that is shorter is a name or a date, and no clause


logger = logging.getLogger(__name__)


def teach_into(
    out: Path, data: Path, task: TaskName | None, source: str | None, **runtime: Any
) -> Taught:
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
        taught.save(draft)
        _check_replaceable(out)
    return taught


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
