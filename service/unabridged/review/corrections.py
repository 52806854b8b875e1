"""A review's table, as a person has corrected it, to data that `teach` learns from."""

import logging
from dataclasses import replace
from pathlib import Path

from unabridged.config.settings import Settings
from unabridged.files.loading import load
from unabridged.review.edited import EditedCell, EditedRow, read_table
from unabridged.review.quotes import Finder, clauses_in, skeleton
from unabridged_client.errors import InputError
from unabridged_client.table.formats import CUT
from unabridged_model.bundle.manifest import TaskName
from unabridged_model.datasets.dataset import Annotation, Dataset, Document

log = logging.getLogger(__name__)


def load_corrections(path: Path, settings: Settings, task: TaskName | None = None) -> Dataset:
    """Spans labelled by their fields' names, or else the labels of the classifier's column."""
    rows = [row for row in read_table(path) if not row.is_deleted]
    rows = [row for row in rows if any(x.status for x in row.cells.values())]
    kinds = {name: cell.is_classifier for row in rows for name, cell in row.cells.items()}
    classifiers = [name for name, is_classifier in kinds.items() if is_classifier]
    clauses = kinds.keys() - classifiers
    task = task or ("classify" if classifiers and not clauses else "tag")
    if task == "classify" and len(classifiers) != 1:
        raise InputError(
            f"Labels are learnt from one classifier's column, and {path} has "
            f"{', '.join(classifiers) or 'none'}. Save a copy that has just one."
        )
    documents = []
    for row in rows:
        cell = row.cells.get(classifiers[0]) if task == "classify" else None
        if task != "classify":
            documents.append(_with_spans(_document(row, path, settings), row, clauses))
        elif cell and cell.status in ("found", "absent"):
            labels = _labels(cell, f"{row.place}, column {classifiers[0]!r}")
            documents.append(replace(_document(row, path, settings), labels=labels))
    if not any(document.labels for document in documents):
        raise InputError(f"{path} has no cell that is `found`, so there is nothing to learn.")
    ignored = [
        f"{row.place}, column {name!r}"
        for row in rows
        for name, cell in row.cells.items()
        if cell.status == "absent" and cell.quoted and name in clauses
    ]
    if ignored and task != "classify":
        log.warning(
            "Quotes in cells that are `absent` were ignored: %d in all, the first at %s.",
            len(ignored),
            ignored[0],
        )
    return Dataset(path, task, tuple(documents))


def _document(row: EditedRow, table: Path, settings: Settings) -> Document:
    names = dict.fromkeys([row.file, row.file.strip(), row.file.replace("\\", "/")])
    places = [folder / name for folder in (table.parent, Path()) for name in names]
    try:
        if not (file := next((each for each in places if each.is_file()), None)):
            raise InputError("It is not there, neither from the table's folder nor from this one.")
        return Document(row.file, load(file, None, settings.file_limits)[0].text, row.place)
    except (InputError, OSError) as error:
        raise InputError(f"{row.place}: cannot read {row.file!r}. {error}") from None


def _labels(cell: EditedCell, place: str) -> tuple[str, ...]:
    if cell.status == "absent":
        return ()
    if not (labels := {label.strip() for label in (cell.value or "").split(";")} - {""}):
        raise InputError(f"{place}: it is `found`, but has no value. Write its label there.")
    return tuple(sorted(labels))


def _with_spans(document: Document, row: EditedRow, names: set[str]) -> Document:
    finder, spans = Finder(document.text), []
    known = {x: cell for x, cell in row.cells.items() if cell.status in ("found", "absent")}
    for name, cell in known.items():
        if cell.status == "absent" or name not in names:
            continue
        place, quote = f"{row.place}, column {name!r}", cell.quoted.removesuffix(CUT)
        if not skeleton(quote):
            raise InputError(
                f"{place}: it is `found`, but has no quote. Paste the clause from {row.file}, or "
                "make it `absent` or `unsure`."
            )
        whole = finder.find(quote, cell)
        for part in [quote] if whole else clauses_in(quote):
            if not (span := whole or finder.find(part, cell)):
                rest = finder.rest(part := " ".join(part.split()))
                where = (
                    f" It differs from {rest[:40]!r} on." if 0 < len(rest) < len(part) - 20 else ""
                )
                raise InputError(
                    f"{place}: the quote {part[:60]!r} is not in {row.file}.{where} Copy it from "
                    "there, or from what `unabridged text` prints of it."
                )
            spans.append(Annotation(*span, name))
    return replace(document.with_spans(spans), unknown=frozenset(names - known.keys()))
