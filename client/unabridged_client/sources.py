"""What can be read: a text, a file, or a document that is already stored."""

import contextlib
import hashlib
import io
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from unabridged_client.errors import InputError
from unabridged_client.schema.documents import DocumentSummary

File = os.PathLike[str] | bytes | BinaryIO
Source = str | File | DocumentSummary
"""A `str` is always the text itself, never a file's name."""

Sources = Source | Iterable[Source] | Mapping[str, Source]
Stored = DocumentSummary | str  # a document, or its id

_FILE_NAME = re.compile(
    r"\S{1,255}\.(docx?|emlx?|epub|gz|x?html?|jpe?g|md|msg|od[pst]|pdf|png|pptx?|rtf|tiff?|txt|xlsx?)",
    re.IGNORECASE,
)
_DOCUMENT_ID = re.compile(r"[0-9a-f]{32}")


def id_of(document: Stored) -> str:
    return document if isinstance(document, str) else document.id


def place_of(path: str | os.PathLike[str]) -> str:
    """Where a file lies, however its path is spelt. It is stored, so this rule never changes."""
    real = os.path.realpath(Path(path).expanduser())
    return hashlib.sha256(json.dumps([real]).encode()).hexdigest()[:32]


@contextlib.contextmanager
def opened(file: File) -> Iterator[BinaryIO]:
    """A file's bytes, as a stream that starts at 0 and can go back after a failed request."""
    with contextlib.ExitStack() as stack:
        try:
            if isinstance(file, os.PathLike):
                file = stack.enter_context(Path(file).expanduser().open("rb"))
            if isinstance(file, bytes | bytearray | memoryview):
                file = io.BytesIO(file)
            elif isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
                raise InputError(
                    f"Cannot read a {type(file).__name__}. Pass a text, a Path, bytes, or a file "
                    "opened with 'rb'."
                )
            elif not file.seekable() or file.tell():
                file = io.BytesIO(file.read())
        except OSError as error:
            raise InputError(f"Cannot read the file: {error.strerror or error}.") from None
        yield file


def checked(source: Source) -> Source:
    """Warn of a text that was surely meant to name something."""
    if isinstance(source, str) and _FILE_NAME.fullmatch(source):
        cure = f"To read the file, pass Path({source!r})"
    elif isinstance(source, str) and _DOCUMENT_ID.fullmatch(source):
        cure = "To read a stored document, pass what `upload` or `document` returns"
    else:
        return source
    warnings.warn(f"{source!r} is read as a text. {cure}.", stacklevel=3)
    return source


def by_name(sources: Sources) -> list[tuple[str, Source]]:
    """A mapping's keys are the names. Otherwise a path or a stored document gives its own."""
    named: list[tuple[str, Source]]
    if isinstance(sources, Mapping):
        named = list(sources.items())
    else:
        is_one = isinstance(sources, str | bytes | DocumentSummary) or hasattr(sources, "read")
        given = sources if isinstance(sources, Iterable) and not is_one else [sources]
        named = [(_name(source, n), source) for n, source in enumerate(given, 1)]  # type: ignore[misc]
    if not named:
        raise InputError("There is no document to review.")
    return [(name.encode(errors="replace").decode(), checked(source)) for name, source in named]


def _name(source: object, number: int) -> str:
    if isinstance(source, DocumentSummary):
        return source.name or source.id
    return os.fspath(source) if isinstance(source, os.PathLike) else f"document {number}"
