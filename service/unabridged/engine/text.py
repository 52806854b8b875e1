"""A document's bytes as text."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from unabridged.engine.records import Document
from unabridged.errors import DamagedError
from unabridged.store.base import Store
from unabridged_model.errors import InputError
from unabridged_model.reading.tokens import is_blank

BLOCK = 64 * 1024  # bytes fetched at a time: about a slice of English

_BOM = "\ufeff"


def encode(text: str) -> bytes:
    """Bytes that read back as exactly this text, even if it starts with a byte order mark."""
    return text.encode("utf-8-sig" if text.startswith(_BOM) else "utf-8")


def extend(document: Document, undecoded: bytes) -> Document:
    """Count the bytes from `text_end` to `size` as text, as far as they are whole characters."""
    try:
        text, num_bytes = codecs.utf_8_decode(undecoded, "strict", document.is_complete)
    except UnicodeDecodeError as error:
        raise InputError(
            f"The document is not UTF-8 text: {error.reason} at byte "
            f"{document.text_end + error.start}. Convert it to UTF-8."
        ) from None
    text_start = document.text_start
    if document.text_end == 0 and text.startswith(_BOM):
        text, text_start = text[1:], len(codecs.BOM_UTF8)
    return document.model_copy(
        update={
            "text_start": text_start,
            "text_end": document.text_end + num_bytes,
            "num_chars": document.num_chars + len(text),
            "is_blank": document.is_blank and is_blank(text),
        }
    )


def read_exactly(store: Store, document: Document, start: int, end: int) -> bytes:
    data = store.read(document.id, start, end) if start < end else b""
    if len(data) != end - start:
        raise DamagedError("The store has lost this document's bytes. Upload it again.")
    return data


@dataclass(frozen=True)
class StoredText:
    """The text that a document had when its record was read."""

    store: Store
    document: Document
    is_complete: bool

    def chunks(self, byte: int) -> Iterator[str]:
        starts = range(self.document.text_start + byte, self.document.text_end, BLOCK)
        ends = (min(start + BLOCK, self.document.text_end) for start in starts)
        blocks = (
            read_exactly(self.store, self.document, *span)
            for span in zip(starts, ends, strict=True)
        )
        return codecs.iterdecode(blocks, "utf-8")
