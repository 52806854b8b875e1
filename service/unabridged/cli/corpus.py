"""The unlabelled documents that a command's arguments name."""

import logging
from pathlib import Path

from unabridged.files.limits import Limits
from unabridged.files.loading import load
from unabridged.local.corpus.inputs import Input, gather
from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Document
from unabridged_model.datasets.loading import DATA_SUFFIXES, load_texts

log = logging.getLogger(__name__)


def read_corpus(names: list[str]) -> list[Document]:
    """A data file gives the text of each row; any other file is one document.

    A file in a folder that cannot be read is left out with a warning.
    """
    inputs, documents = gather(names, None), []
    for item in inputs:
        try:
            is_data = Path(item.name).suffix.lower() in DATA_SUFFIXES
            documents += load_texts(Path(item.name)) if is_data else [_document(item)]
        except InputError as error:
            if item.name in names:
                raise
            log.warning("%s It is left out.", error)
    if not documents:
        raise InputError("None of the files can be read.")
    return documents


def _document(item: Input) -> Document:
    try:
        content, _ = load(item.source(), None, Limits())
    except InputError as error:
        raise InputError(f"{item.name}: {error}") from None
    for warning in content.warnings:
        log.warning("%s: %s", item.name, warning)
    return Document(item.name, content.text, item.name)
