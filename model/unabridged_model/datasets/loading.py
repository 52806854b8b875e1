"""A data file to a dataset."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.datasets.decoding import read_text
from unabridged_model.datasets.entries import Entry
from unabridged_model.datasets.fields import identifier, labels_of, text_of
from unabridged_model.datasets.json_files import json_records
from unabridged_model.datasets.questions import questions_of
from unabridged_model.datasets.tables import table_records
from unabridged_model.errors import InputError

_TABLE_SUFFIXES, _JSON_SUFFIXES = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson")
DATA_SUFFIXES = _TABLE_SUFFIXES + _JSON_SUFFIXES

_FENCED = re.compile(r"\s*```\w*(\s.*[\r\n])```\s*", re.DOTALL)  # as copied from a chat or a wiki


def load_dataset(path: Path | str) -> Dataset:
    """Read JSON Lines, JSON, SQuAD JSON, CSV or TSV. A bad record is refused with its line."""
    path = Path(path).expanduser()
    records = _records(path, is_labelled=True)
    if records[0].fields.keys() & {"question", "questions"}:
        return Dataset(path, "qa", _with_questions(records, path))
    return Dataset(path, "classify", _with_labels(records))


def load_texts(path: Path) -> list[Document]:
    """The distinct texts of a data file, which needs no labels."""
    texts = {text_of(each, "text"): each for each in _records(path, is_labelled=False)}
    return [Document(identifier(each), text, each.place) for text, each in texts.items()]


def _records(path: Path, *, is_labelled: bool) -> list[Entry]:
    text, suffix = read_text(path), path.suffix.lower()
    if fenced := _FENCED.fullmatch(text):
        text = fenced.group(1)
    looks_like_json = text.lstrip().startswith(("{", "[")) and suffix not in _TABLE_SUFFIXES
    if looks_like_json or suffix in _JSON_SUFFIXES or not text.strip():
        records = list(json_records(text, str(path)))
    else:
        records = table_records(text, str(path), is_labelled=is_labelled)
    if not records:
        raise InputError(f"{path} holds no documents.")
    return records


def _with_labels(records: Sequence[Entry]) -> tuple[Document, ...]:
    documents = tuple(
        Document(identifier(each), text_of(each, "text"), each.place, labels=labels_of(each))
        for each in records
    )
    spellings: dict[str, str] = {}
    for document in documents:
        for label in document.labels:
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if (first := spellings.setdefault(plain, label)) != label:
                raise InputError(
                    f"{document.place}: the label {label!r} is nearly an earlier one, {first!r}. "
                    "Spell them alike, or name them apart."
                )
    return documents


def _with_questions(records: Sequence[Entry], path: Path) -> tuple[Document, ...]:
    """Records that repeat a text are one document, so that a split keeps its questions together."""
    documents: dict[str, Document] = {}
    for record in records:
        text = text_of(record, "text")
        known = documents.get(text) or Document(identifier(record), text, record.place)
        documents[text] = replace(known, questions=known.questions + questions_of(record, text))
    asked = tuple(each for each in documents.values() if each.questions)
    if not asked:
        raise InputError(f"{path} holds no questions.")
    return asked
