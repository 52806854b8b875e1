"""A data file to a dataset."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from unabridged_client.errors import InputError
from unabridged_client.text.files import read_text
from unabridged_model.bundle.manifest import TaskName
from unabridged_model.datasets.annotations import annotated
from unabridged_model.datasets.conll import DOCUMENT_START, conll_documents
from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.datasets.entries import Entry
from unabridged_model.datasets.json_files import json_records
from unabridged_model.datasets.questions import questions_of
from unabridged_model.datasets.statements import with_statements
from unabridged_model.datasets.tables import table_records
from unabridged_model.text.characters import ends_word

log = logging.getLogger(__name__)

_CONLL_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")
_TABLE_SUFFIXES, _JSON_SUFFIXES = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson")
DATA_SUFFIXES = _TABLE_SUFFIXES + _JSON_SUFFIXES


def load_dataset(
    path: Path | str, task: TaskName | None = None, *, prefers_spans: bool = False
) -> Dataset:
    """Read JSON Lines, JSON, SQuAD JSON, CSV, TSV or CoNLL. A bad record is refused with its line.

    `task` chooses in a file that could serve several. Without it, a file of both labels and spans
    gives its labels, unless `prefers_spans`.
    """
    path = Path(path).expanduser()
    text = read_text(path)
    is_conll = path.suffix.lower() in _CONLL_SUFFIXES or text.lstrip().startswith(DOCUMENT_START)
    if not _is_json(text, path) and (task == "tag" or (is_conll and not task)):
        return _with_spans(conll_documents(text, str(path)), path)
    records = _records(text, path, is_labelled=True)
    fields = records[0].fields.keys()
    if not task and "statements" in fields:
        return _with_statements([with_statements(each) for each in records], path)
    if not task and fields & {"question", "questions"}:
        task = "qa"
    if not task and "spans" in fields:
        if prefers_spans and any(each.fields.get("spans") for each in records):
            task = "tag"
        elif fields & {"label", "labels"}:
            log.info("%s is read for its documents' labels. For its spans, add --task tag.", path)
        else:
            task = "tag"
    if task == "tag":
        return _with_spans([annotated(each) for each in records], path)
    if task == "qa":
        return Dataset(path, "qa", _with_questions(records, path))
    labelled = (Document(x.id, x.text("text"), x.place, labels=x.labels()) for x in records)
    return Dataset(path, "classify", _spelled_alike(labelled))


def load_texts(path: Path) -> list[Document]:
    """The distinct texts of a data file, which needs no labels."""
    records = _records(read_text(path), path, is_labelled=False)
    texts = {each.text("text"): each for each in records}
    return [Document(each.id, text, each.place) for text, each in texts.items()]


def _is_json(text: str, path: Path) -> bool:
    suffix = path.suffix.lower()
    is_other = suffix in _TABLE_SUFFIXES + _CONLL_SUFFIXES
    # A CoNLL file's first word may be a bracket.
    looks_like_json = bool(re.match(r'\s*[{[](?![ \t]+[^\s"{[\]])', text)) and not is_other
    return looks_like_json or suffix in _JSON_SUFFIXES or not text.strip()


def _records(text: str, path: Path, *, is_labelled: bool) -> list[Entry]:
    if _is_json(text, path):
        records = list(json_records(text, str(path)))
    else:
        records = table_records(text, str(path), is_labelled=is_labelled)
    if not records:
        raise InputError(f"{path} holds no documents.")
    return records


def _with_spans(documents: Sequence[Document], path: Path) -> Dataset:
    if not any(each.spans for each in documents):
        raise InputError(f"{path} holds no labelled spans.")
    cuts = [
        f"{each.place}: {each.text[span.start : span.end]!r:.60}"
        for each in documents
        for span in each.spans
        if any(
            0 < at < len(each.text) and not any(map(ends_word, each.text[at - 1 : at + 1]))
            for at in (span.start, span.end)
        )
    ]
    if cuts:
        log.warning(
            "%s starts or ends inside a word (spans that do: %d). A model labels whole words, so "
            "check that offsets count code points of the text as it is here.",
            cuts[0],
            len(cuts),
        )
    return Dataset(path, "tag", _spelled_alike(documents))


def _with_statements(documents: Sequence[Document], path: Path) -> Dataset:
    """Only `not_stated` says that a statement has no evidence in a document."""
    if not (statements := {statement for each in documents for statement in each.verdicts}):
        raise InputError(f"{path} holds no statements.")

    def unknown(document: Document) -> frozenset[str]:
        return frozenset(x for x in statements if document.verdicts.get(x) != "not_stated")

    return Dataset(path, "judge", tuple(replace(x, unknown=unknown(x)) for x in documents))


def _spelled_alike(given: Iterable[Document]) -> tuple[Document, ...]:
    documents = tuple(given)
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
        text = record.text("text")
        known = documents.get(text) or Document(record.id, text, record.place)
        documents[text] = replace(known, questions=known.questions + questions_of(record, text))
    asked = tuple(each for each in documents.values() if each.questions)
    if not asked:
        raise InputError(f"{path} holds no questions.")
    return asked
