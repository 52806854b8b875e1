"""Rebuilding the embedded store's tables while it serves, to be rid of scraps.

When SQLite moves a row to another page, it can leave a scrap in the old one, which deleting the row
misses. So each table is copied to new pages, and the old ones are freed, which overwrites them.
How far that has come is in the file, so any process can go on with it.
"""

import sqlite3
import time

from unabridged.store.sqlite_file import SqliteFile
from unabridged_client.errors import StoreFullError

REST_SECONDS = 120.0  # between two rebuilds, at the least
RATE = 2**20  # bytes a second, on average: a larger store rests for longer

_TABLES = "chunks", "rows", "blocks"  # those with users' data. No row of theirs is ever updated.
_TURN_SECONDS = 2.0  # in one sweep
_STEP_SECONDS = 0.03  # in one transaction, and as long again for other writers


class Rebuild:
    def __init__(self, file: SqliteFile) -> None:
        self.is_wanted = True  # an earlier process may have deleted something
        self._file = file
        self._rested_from = time.monotonic()

    def advance(self) -> None:
        """Start one if it is due, and go on for a while with any that is under way."""
        ends_at = time.monotonic() + _TURN_SECONDS
        with self._file.transaction("read") as db:
            is_under_way = bool(_unfinished(db))
        if not (is_under_way or self._start()):
            return
        while self._step() and time.monotonic() < ends_at:
            time.sleep(_STEP_SECONDS)
        self._rested_from = time.monotonic()

    def _start(self) -> bool:
        size = self._file.size
        is_due = time.monotonic() - self._rested_from >= max(REST_SECONDS, size / RATE)
        if not (self.is_wanted and is_due and self._file.has_room(size)):
            return False
        with self._file.transaction("write") as db:
            if not _unfinished(db):
                self.is_wanted = False
                for table in _TABLES:
                    _begin(db, table)
        return True

    def _step(self) -> bool:
        """Whether there may be more to do."""
        ends_at = time.monotonic() + _STEP_SECONDS
        try:
            with self._file.transaction("write") as db:
                while (names := _unfinished(db)) and time.monotonic() < ends_at:
                    table, _, age = names[0].rpartition("_")
                    (_drain if age == "old" else self._copy)(db, table)
                return bool(names)
        except StoreFullError:
            return False

    def _copy(self, db: sqlite3.Connection, table: str) -> None:
        """One row. A new row is numbered after all the others, so the copy comes to it too."""
        columns = ", ".join(name for _, name, *_ in db.execute(f"PRAGMA table_info({table})"))
        query = f"""INSERT INTO {table}_new (rowid, {columns}) SELECT rowid, {columns} FROM {table}
                    WHERE rowid > (SELECT coalesce(max(rowid), 0) FROM {table}_new)
                    ORDER BY rowid LIMIT 1"""
        has_room = self._file.has_room()
        if has_room and db.execute(query).rowcount:
            return
        db.execute(f"DROP TRIGGER {table}_deleted")
        if has_room:
            db.execute(f"ALTER TABLE {table} RENAME TO {table}_old")
        else:  # users' documents come first
            self.is_wanted = True
        db.execute(f"ALTER TABLE {table}_new RENAME TO {table if has_room else table + '_old'}")


def _begin(db: sqlite3.Connection, table: str) -> None:
    [[definition]] = db.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,))
    db.execute(f"CREATE TABLE {table}_new {definition[definition.index('(') :]}")
    db.execute(
        f"""CREATE TRIGGER {table}_deleted AFTER DELETE ON {table}
            BEGIN DELETE FROM {table}_new WHERE rowid = OLD.rowid; END"""
    )


def _drain(db: sqlite3.Connection, table: str) -> None:
    query = f"DELETE FROM {table}_old WHERE rowid = (SELECT min(rowid) FROM {table}_old)"
    if not db.execute(query).rowcount:
        db.execute(f"DROP TABLE {table}_old")


def _unfinished(db: sqlite3.Connection) -> list[str]:
    """The tables that a rebuild has made. Old ones come first, since they give room back."""
    query = """SELECT name FROM sqlite_master WHERE type = 'table'
               AND (name GLOB '*_old' OR name GLOB '*_new') ORDER BY name GLOB '*_new', name"""
    return [name for [name] in db.execute(query)]
