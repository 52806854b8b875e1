"""The embedded store's file: its format, its transactions, and its room on the disk."""

import contextlib
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Literal

from unabridged_client.errors import NoDocumentError, ServiceError, StoreDownError, StoreFullError

FORMAT = 3
Mode = Literal["read", "write", "durable"]

# Deleting writes to the log before it frees anything. So the store stops growing this far from the
# disk's end, and keeps as much in a file of its own, in case another program fills the disk.
_RESERVE = 4 * 2**20
# With recursive triggers, a row that is replaced counts as deleted, which a rebuild must hear of.
_PRAGMAS = """PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864;
              PRAGMA wal_autocheckpoint = 256; PRAGMA recursive_triggers = ON"""
_BUSY_SECONDS = 10
_ERASING_ROOM = 2**30  # bytes of log, which is more than a transaction frees
_SHRINK_PAGES = 128  # in one transaction, whose log must fit the reserve
_FULL = "The embedded store's disk is full. What it holds is safe. Delete documents, or free space."


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._path = path
        self._reserve = path.with_name(f"{path.name}-reserve")
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.free_reserve()
            self._db = sqlite3.connect(
                path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            [found] = self._db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise ServiceError(f"{path} has format {found}. Upgrade Unabridged to open it.")
            self._db.executescript(_PRAGMAS)
            if found < FORMAT:
                self._upgrade()
        except (OSError, sqlite3.Error) as error:
            raise ServiceError(f"Cannot open the embedded store {path}: {error}.") from error

    @contextlib.contextmanager
    def transaction(
        self, mode: Mode, document: str | None = None, adds: int = 0, *, erases: bool = True
    ) -> Iterator[sqlite3.Connection]:
        """A transaction in which `document` exists. Only a durable one waits for the disk.

        One that `erases` overwrites the pages that it frees, if the log has room for that.
        Otherwise they go with `shrink`, unless another row takes them first and leaves an end.
        """
        with self._translated(), self._lock, self._db as db:
            if adds:
                self._make_room(adds)
            db.execute(f"PRAGMA synchronous = {'FULL' if mode == 'durable' else 'NORMAL'}")
            if mode != "read":
                erases = erases and self.has_room(min(self.size, _ERASING_ROOM))
                db.execute(f"PRAGMA secure_delete = {'ON' if erases else 'FAST'}")
            db.execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            query = "SELECT 1 FROM documents WHERE id = ? AND expires_at > ?"
            if document and not db.execute(query, (document, time.time())).fetchone():
                raise NoDocumentError(document)
            yield db

    @property
    def size(self) -> int:
        return self._path.stat().st_size

    def has_room(self, size: int = 2**18) -> bool:
        """Bytes take their size twice: in the log, then in the file. The default is an append."""
        return self._free() >= 2 * size + _RESERVE * (1 if self._reserve.exists() else 2)

    def free_reserve(self) -> None:
        """Before deleting."""
        if self._free() < _RESERVE // 2:
            self._reserve.unlink(missing_ok=True)

    def shrink(self) -> None:
        """Give the pages of deleted rows back to the disk."""
        with self.transaction("read") as db:
            [[num_pages]] = db.execute("PRAGMA freelist_count")
        for _ in range(0, num_pages, _SHRINK_PAGES):
            with self._translated(), self._lock:
                self._db.executescript(f"PRAGMA incremental_vacuum({_SHRINK_PAGES})")
        if num_pages and not self.has_room():
            with self._translated(), self._lock:
                self._db.executescript("PRAGMA wal_checkpoint(TRUNCATE)")

    def empty_log(self) -> None:
        """It holds earlier copies of pages. If a long read is in the way, the next call does it."""
        with self._translated(), self._lock:
            self._db.execute("PRAGMA busy_timeout = 50")
            try:
                self._db.executescript("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self._db.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")

    def _upgrade(self) -> None:
        """The script serves a new file and an old one alike."""
        self._db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        self._db.executescript((files(__package__) / "sqlite.sql").read_text())

    def _free(self) -> int:
        return shutil.disk_usage(self._reserve.parent).free

    def _make_room(self, size: int) -> None:
        if not self.has_room(size):
            raise StoreFullError(_FULL)
        if not self._reserve.exists():
            self._reserve.write_bytes(os.urandom(_RESERVE))  # a file system may compress zeros

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise StoreFullError(_FULL) from error
            raise StoreDownError(f"The embedded store is not available: {error}.") from error
