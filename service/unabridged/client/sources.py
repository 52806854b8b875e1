"""What can be read: a text, a file, or a document that is already stored."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from unabridged.schema.documents import DocumentSummary
from unabridged_model.errors import InputError

File = os.PathLike[str] | bytes | BinaryIO
Source = str | File | DocumentSummary
"""A `str` is always the text itself, never a file's name."""

Stored = DocumentSummary | str  # a document, or its id


def id_of(document: Stored) -> str:
    return document if isinstance(document, str) else document.id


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
