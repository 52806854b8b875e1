"""A stored document's lexical index: each block is made once, by the first question to need it."""

import itertools
import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from unabridged.server.replica.scheduler import AbandonedError
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.text import StoredText
from unabridged.store.base import Store
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.search.index import FORMAT, Block, index
from unabridged_model.search.words import REVISION
from unabridged_model.text.tokens import Mark

_BATCH = 32  # blocks fetched at a time
# Bytes after a piece border that bear on it: two characters. In a folded text they may lie beyond
# a long gap, but a text that stops in that gap has the same tokens with the border as without.
_LOOKAHEAD = 8


@dataclass
class _Cursor:
    number: int = 0
    start: Mark = field(default_factory=Mark)
    version: int = 0  # of a row that is there, but cannot be used


class Indexes:
    def __init__(self, store: Store, bundle: Bundle) -> None:
        self._store = store
        self._bundle = bundle
        self._building: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def blocks(
        self, document: DocumentRecord, abandoned: threading.Event
    ) -> Generator[Block, None, None]:
        """The index of the text that the document had when its record was read."""
        cursor = _Cursor()
        yield from self._load(document, cursor)
        if cursor.start.byte < document.text_size:
            with self._building.setdefault(document.id, threading.Lock()):
                yield from self._load(document, cursor)  # another question may have built more
                yield from self._build(document, cursor, abandoned)

    def _load(self, document: DocumentRecord, cursor: _Cursor) -> Iterator[Block]:
        settled = document.text_size - (0 if document.is_complete else _LOOKAHEAD)
        for first in itertools.count(cursor.number, _BATCH):
            names = [self._name(number) for number in range(first, first + _BATCH)]
            for row in self._store.get(document.id, "readings", names):
                block = Block.load(row.value) if row else None
                if not block or block.start != cursor.start or block.end.byte > settled:
                    cursor.version = row.version if row else 0
                    return
                cursor.number, cursor.start = cursor.number + 1, block.end
                yield block

    def _build(
        self, document: DocumentRecord, cursor: _Cursor, abandoned: threading.Event
    ) -> Iterator[Block]:
        chunks = StoredText(self._store, document, is_complete=True).chunks(cursor.start.byte)
        for block, is_last in index(self._bundle.tokenizer.pieces(chunks, cursor.start)):
            if document.is_complete or not is_last:
                name = self._name(cursor.number)
                self._store.put(document.id, "readings", name, block.dump(), cursor.version)
            cursor.number, cursor.version = cursor.number + 1, 0
            if abandoned.is_set():
                raise AbandonedError
            yield block

    def _name(self, number: int) -> str:
        """A block counts tokens, so it belongs to one bundle."""
        return f"index:{FORMAT}:{REVISION}:{self._bundle.manifest.content_hash[:16]}:{number}"
