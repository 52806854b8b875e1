"""A document's bytes as text. Bytes that are UTF-8 already are not stored a second time."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

from unabridged.files.sniffing import PDF_REACH, has_late_pdf, sniff
from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import Store, Stream
from unabridged_client.errors import DamagedError, InputError
from unabridged_client.text.checks import is_blank

BLOCK = 64 * 1024  # bytes fetched at a time: about a slice of English


def extend(document: DocumentRecord, undecoded: bytes) -> tuple[DocumentRecord, bytes]:
    """Decode what can be of the last bytes. Also returns what to add to the `text` stream."""
    is_all = document.has_all_bytes
    try:
        kind = document.kind or sniff(undecoded, is_complete=is_all)
        if kind != "text":
            return document.model_copy(update={"kind": kind, "is_packed": bool(kind)}), b""
        decoding, text = document.decoding.advance(undecoded, is_complete=is_all)
        if is_all:
            decoding.check()
    except InputError as error:
        return document.model_copy(update={"error": str(error)}), b""

    own, changes = text.encode(), {}
    start = decoding.num_bytes - len(own)  # among the bytes, if it is there as it stands
    is_there = undecoded.endswith(own, 0, decoding.num_bytes - document.decoding.num_bytes)
    follows = not document.shared_size or start == document.shared_start + document.shared_size
    if is_there and follows and not document.own_size:
        size = document.shared_size
        own, changes = b"", {"shared_start": start - size, "shared_size": size + len(own)}
    decoded = {
        "kind": kind,
        "decoding": decoding,
        "own_size": document.own_size + len(own),
        "num_chars": decoding.num_chars,
        "is_blank": document.is_blank and is_blank(text),
        "has_pages": document.has_pages or "\f" in text,
    }
    return document.model_copy(update=decoded | changes), own


def reconsider(store: Store, document: DocumentRecord, data: bytes) -> DocumentRecord:
    """What began as text is a PDF, if these further bytes show that it was only junk before one."""
    if document.kind != "text" or document.decoding.is_verbatim or document.size >= PDF_REACH:
        return document
    if not has_late_pdf(read_exactly(store, document, 0, document.size) + data):
        return document
    return document.without_text().model_copy(update={"kind": "pdf", "is_packed": True})


def read_exactly(
    store: Store, document: DocumentRecord, start: int, end: int, stream: Stream = "bytes"
) -> bytes:
    data = store.read(document.id, start, end, stream) if start < end else b""
    if len(data) != end - start:
        raise DamagedError("The store has lost this document's bytes. Upload it again.")
    return data


def read_blocks(
    store: Store, document: DocumentRecord, start: int, end: int, stream: Stream = "bytes"
) -> Iterator[bytes]:
    for first in range(start, end, BLOCK):
        yield read_exactly(store, document, first, min(first + BLOCK, end), stream)


@dataclass(frozen=True)
class StoredText:
    """The text that a document had when its record was read."""

    store: Store
    document: DocumentRecord
    is_complete: bool

    def chunks(self, byte: int) -> Iterator[str]:
        return codecs.iterdecode(self.blocks(byte), "utf-8")

    def check(self) -> None:
        """Find out now if the store has lost any of it."""
        for stream, _, end in self._spans(0):
            read_exactly(self.store, self.document, max(end - 1, 0), end, stream)

    def blocks(self, byte: int) -> Iterator[bytes]:
        for stream, start, end in self._spans(byte):
            yield from read_blocks(self.store, self.document, start, end, stream)

    def read(self, first: int, stop: int) -> bytes:
        found = b""
        for stream, start, end in self._spans(first):
            size = max(min(end - start, stop - first - len(found)), 0)
            found += read_exactly(self.store, self.document, start, start + size, stream)
        return found

    def _spans(self, byte: int) -> Iterator[tuple[Stream, int, int]]:
        first, shared = self.document.shared_start, self.document.shared_size
        yield "bytes", first + byte, first + shared
        start = self.document.own_start
        yield "text", start + max(byte - shared, 0), start + self.document.text_size - shared
