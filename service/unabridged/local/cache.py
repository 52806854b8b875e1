"""The cache on this machine that spares the next review its work."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, TypeVar

from unabridged.files.caveats import is_whole
from unabridged.files.content import Content
from unabridged.files.revision import readers_digest
from unabridged.review.cell_cache import CellCache
from unabridged.review.columns import Column
from unabridged.store.base import Quota
from unabridged.store.record import Record, digest
from unabridged.store.sqlite import SqliteStore
from unabridged_client.errors import DamagedError
from unabridged_model.runtime.compiled import cache_root
from unabridged_model.text.passages import Passage

R = TypeVar("R", bound=Record)

TTL = 30 * 24 * 3600  # seconds after its last use


class ContentRecord(Record):
    content: Content


class PassagesRecord(Record):
    passages: Sequence[Passage]


def cache_folder() -> Path:
    return cache_root() / "reviews"


class Cache:
    """A file's text goes by its bytes and its readers. Passages and cells go by the text."""

    def __init__(self) -> None:
        self._store = SqliteStore(cache_folder() / "store.sqlite3", Quota())
        self._store.sweep()

    def content(self, file: BinaryIO, charset: str | None, read: Callable[[], Content]) -> Content:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        file.seek(0)
        id = self._entry(checksum, charset, readers_digest())
        if record := self._get(ContentRecord, id, "content"):
            return record.content
        if is_whole((content := read()).caveats):  # what was missed may be read next time
            self._put(id, "content", ContentRecord(content=content))
        return content

    def cells(self, content: Content, columns: Mapping[str, Column]) -> CellCache:
        return CellCache(self._store, self._entry(content.text, content.warnings), columns)

    def passages(
        self, content: Content, fingerprint: str, read: Callable[[], Sequence[Passage]]
    ) -> Sequence[Passage]:
        id = self._entry(content.text, content.warnings)
        if not (record := self._get(PassagesRecord, id, fingerprint)):
            self._put(id, fingerprint, record := PassagesRecord(passages=read()))
        return record.passages

    def _entry(self, *identity: object) -> str:
        id = digest(*identity)
        self._store.touch(self._store.create(id, b"", TTL, tenant=None, alias=id), TTL)
        return id

    def _get(self, kind: type[R], id: str, name: str) -> R | None:
        [row] = self._store.get(id, "readings", [name])
        with contextlib.suppress(DamagedError):
            return kind.load(row) if row else None
        return None

    def _put(self, id: str, name: str, record: Record) -> None:
        [row] = self._store.get(id, "readings", [name])
        self._store.put(id, "readings", name, record.dump(), row.version if row else 0)
