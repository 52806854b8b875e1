"""The embedded store: one SQLite file, shared by the processes of one machine."""

import contextlib
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from unabridged.store.base import (
    RECORD,
    Addition,
    Census,
    Changes,
    Claim,
    Quota,
    Row,
    RowChange,
    Stream,
    Table,
)
from unabridged.store.sqlite_file import Mode, SqliteFile
from unabridged.store.sqlite_rebuild import Rebuild
from unabridged_client.errors import StoreFullError, TooManyBytesError, TooManyDocumentsError

_PURGE_BATCH = 64  # rows
_RESERVATION = "SELECT id FROM reservations WHERE document = ? AND reading = ? AND expires_at > ?"


class SqliteStore:
    name = "embedded"

    def __init__(self, path: Path, quota: Quota) -> None:
        self._quota = quota
        self._file = SqliteFile(path)
        self._rebuild = Rebuild(self._file)
        self._transaction = self._file.transaction

    def check(self) -> list[str]:
        self._select("SELECT 1 FROM documents LIMIT 1")
        return []

    def is_full(self) -> bool:
        return not self._file.has_room()

    def create(
        self, document: str, record: bytes, ttl: float, *, tenant: str | None, alias: str = ""
    ) -> str:
        with self._transaction("durable", adds=len(record)) as db:
            now = time.time()
            db.execute("DELETE FROM documents WHERE alias = ? AND expires_at <= ?", (alias, now))
            if known := db.execute("SELECT id FROM documents WHERE alias = ?", (alias,)).fetchone():
                return str(known[0])
            [[count]] = db.execute("SELECT count(*) FROM documents WHERE tenant = ?", (tenant,))
            if count >= self._quota.max_documents:
                raise TooManyDocumentsError(self._quota.max_documents)
            db.execute(
                "INSERT INTO documents (id, alias, tenant, expires_at) VALUES (?, ?, ?, ?)",
                (document, alias or None, tenant, now + ttl),
            )
            _put(db, document, "status", RECORD, record, 0, wake=False)
            return document

    def append(
        self, document: str, record: bytes, expected: int, changes: Changes, ttl: float
    ) -> int | None:
        size = len(record) + sum(
            len(x.data if isinstance(x, Addition) else x.value or b"") for x in changes
        )
        with self._transaction("durable", document, size) as db:
            version = _put(db, document, "status", RECORD, record, expected, wake=True)
            if not version:
                return None
            _touch(db, document, ttl)
            growth = sum(
                _add(db, document, change)
                if isinstance(change, Addition)
                else _change_row(db, document, change, version)
                for change in changes
            )
            if growth:
                _charge(db, document, growth, self._quota)
            return version

    def confirm(self, document: str) -> Row | None:
        return self.get(document, "status", [RECORD])[0]

    def trim(self, document: str) -> None:
        """Chunks take no more room than they need."""

    def charge(self, document: str, size: int) -> None:
        with self._transaction("write", document) as db:
            _charge(db, document, size, self._quota)

    def read(self, document: str, start: int, end: int, stream: Stream = "bytes") -> bytes:
        with self._transaction("read", document) as db:
            chunks = db.execute(
                """SELECT start, data FROM chunks
                   WHERE document = :id AND stream = :stream AND start < :end AND start >= (
                       SELECT max(start) FROM chunks
                       WHERE document = :id AND stream = :stream AND start <= :start)
                   ORDER BY start""",
                {"id": document, "stream": stream, "start": start, "end": end},
            )
            return b"".join(data[max(start - at, 0) : end - at] for at, data in chunks)

    def touch(self, document: str, ttl: float) -> None:
        with contextlib.suppress(StoreFullError), self._transaction("durable", document) as db:
            _touch(db, document, ttl)

    def expiry(self, document: str) -> float:
        with self._transaction("read", document) as db:
            query = "SELECT expires_at FROM documents WHERE id = ?"
            return float(db.execute(query, (document,)).fetchone()[0])

    def documents(self, tenant: str, after: str, limit: int) -> list[str]:
        query = "SELECT id FROM documents WHERE tenant = ? AND id > ? ORDER BY id LIMIT ?"
        return [document for [document] in self._select(query, tenant, after, limit)]

    def census(self) -> Census:
        query = """SELECT count(*), total(size), count(due_at)
                   FROM documents WHERE tenant IS NOT NULL"""
        return Census(*map(int, self._select(query)[0]))

    def delete(self, document: str) -> bool:
        self._file.free_reserve()
        with self._transaction("durable") as db:
            query = "SELECT 1 FROM documents WHERE id = ? AND expires_at > ?"
            existed = bool(db.execute(query, (document, time.time())).fetchone())
            query = "UPDATE documents SET expires_at = 0, tenant = NULL, due_at = NULL WHERE id = ?"
            db.execute(query, (document,))
        self._purge(document)
        self._file.shrink()
        return existed

    def sweep(self) -> None:
        query = "SELECT id FROM documents WHERE expires_at <= ?"
        for [document] in self._select(query, time.time()):
            self._file.free_reserve()
            self._purge(document)
        with self._transaction("write") as db:
            db.execute("DELETE FROM reservations WHERE expires_at <= ?", (time.time(),))
        self._rebuild.advance()
        self._file.shrink()
        self._file.empty_log()

    def get(self, document: str, table: Table, names: Sequence[str]) -> list[Row | None]:
        with self._transaction("read", document) as db:
            return [_get(db, document, table, name) for name in names]

    def changes(self, document: str, after: int) -> dict[str, Row]:
        with self._transaction("read", document) as db:
            rows = db.execute(
                """SELECT name, version, value FROM rows
                   WHERE document = ? AND part = 'status' AND version > ?""",
                (document, after),
            )
            return {name: Row(version, value) for name, version, value in rows}

    def versions(self, documents: Sequence[str]) -> list[int]:
        query = """SELECT id, version FROM documents
                   WHERE id IN (SELECT value FROM json_each(?)) AND +expires_at > ?"""
        found = dict(self._select(query, json.dumps(list(documents)), time.time()))
        return [found.get(document, 0) for document in documents]

    def put(
        self,
        document: str,
        table: Table,
        name: str,
        value: bytes,
        expected: int,
        *,
        wake: bool = False,
        is_counted: bool = False,
    ) -> int | None:
        mode: Mode = "durable" if table == "status" else "write"
        with self._transaction(mode, document, len(value)) as db:
            before = _get(db, document, table, name) if is_counted else None
            version = _put(db, document, table, name, value, expected, wake=wake)
            if version and is_counted:
                growth = len(value) - len(before.value if before else b"")
                _charge(db, document, growth, self._quota)
            return version

    def claim(self, limit: int, lease: float) -> list[Claim]:
        with self._transaction("write") as db:
            now = time.time()
            query = "SELECT id, num_wakes FROM documents WHERE due_at <= ? ORDER BY due_at LIMIT ?"
            claims = [Claim(*row) for row in db.execute(query, (now, limit))]
            leases = [(now + lease, claim.document) for claim in claims]
            db.executemany("UPDATE documents SET due_at = ? WHERE id = ?", leases)
            return claims

    def postpone(self, document: str, seconds: float) -> None:
        with self._transaction("write") as db:
            query = "UPDATE documents SET due_at = ? WHERE id = ? AND due_at IS NOT NULL"
            db.execute(query, (time.time() + seconds, document))

    def settle(self, claim: Claim) -> None:
        with self._transaction("write") as db:
            query = "UPDATE documents SET due_at = iif(num_wakes = ?, NULL, ?) WHERE id = ?"
            db.execute(query, (claim.num_wakes, time.time(), claim.document))

    def reserve_memory(
        self,
        document: str,
        reading: str,
        *,
        size: int,
        rank: int,
        ttl: float,
        budget: int,
        tenant: str = "",
    ) -> bool:
        with self._transaction("write", document) as db:
            now = time.time()
            db.execute("DELETE FROM reservations WHERE expires_at <= ?", (now,))
            is_held = db.execute(_RESERVATION, (document, reading, now)).fetchone()
            if not is_held and not _make_room(db, size, rank, budget, tenant):
                return False
            [[id]] = db.execute(
                """INSERT INTO reservations VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET rank = excluded.rank, expires_at = excluded.expires_at RETURNING id""",
                (document, reading, size, rank, now + ttl),
            )
            db.execute("INSERT OR IGNORE INTO holders VALUES (?, ?)", (id, tenant))
            return True

    def put_memory(self, document: str, reading: str, blocks: Mapping[str, bytes]) -> bool:
        size = sum(map(len, blocks.values()))
        writing = self._transaction("write", adds=size, erases=False)  # the new cover the old
        with contextlib.suppress(StoreFullError), writing as db:
            if not (found := db.execute(_RESERVATION, (document, reading, time.time())).fetchone()):
                return False
            query = "SELECT name FROM blocks WHERE reservation = ?"
            held = {name for [name] in db.execute(query, found)}
            old = [(*found, name) for name in held - blocks.keys()]
            db.executemany("DELETE FROM blocks WHERE reservation = ? AND name = ?", old)
            new = [(*found, name, blocks[name]) for name in blocks.keys() - held]
            db.executemany("INSERT INTO blocks VALUES (?, ?, ?)", new)
            return True
        return False

    def get_memory(self, document: str, reading: str) -> dict[str, bytes]:
        query = f"SELECT name, data FROM blocks WHERE reservation = ({_RESERVATION})"
        return dict(self._select(query, document, reading, time.time()))

    def release_memory(self, document: str, reading: str) -> None:
        with self._transaction("write") as db:
            query = "DELETE FROM reservations WHERE document = ? AND reading = ?"
            db.execute(query, (document, reading))

    def memory_bytes(self) -> int:
        return int(self._select("SELECT total(length(data)) FROM blocks")[0][0])

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._transaction("read") as db:
            return db.execute(query, values).fetchall()

    def _purge(self, document: str) -> None:
        """A little at a time, which needs next to no free space and holds nobody up."""
        query = "DELETE FROM {0} WHERE rowid IN (SELECT rowid FROM {0} WHERE document = ? LIMIT ?)"
        while True:
            with self._transaction("write") as db:
                done = [
                    db.execute(query.format(table), (document, _PURGE_BATCH)).rowcount
                    for table in ("chunks", "rows")
                ]
                if max(done) < _PURGE_BATCH:
                    db.execute("DELETE FROM documents WHERE id = ?", (document,))
                    self._rebuild.is_wanted = True
                    return


def _touch(db: sqlite3.Connection, document: str, ttl: float) -> None:
    db.execute("UPDATE documents SET expires_at = ? WHERE id = ?", (time.time() + ttl, document))


def _add(db: sqlite3.Connection, document: str, addition: Addition) -> int:
    """Returns by how many bytes the document grew, as `_change_row` does."""
    if addition.data:
        db.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", (document, *astuple(addition)))
    return len(addition.data)


def _change_row(db: sqlite3.Connection, document: str, change: RowChange, version: int) -> int:
    key = document, "readings", change.name
    query = "DELETE FROM rows WHERE document = ? AND part = ? AND name = ? RETURNING length(value)"
    freed: int = sum(size for [size] in db.execute(query, key))
    if change.value:
        db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", (*key, version, change.value))
    return len(change.value or b"") - freed


def _charge(db: sqlite3.Connection, document: str, size: int, quota: Quota) -> None:
    query = "UPDATE documents SET size = size + ? WHERE id = ? RETURNING tenant"
    [tenant] = db.execute(query, (size, document))
    [[used]] = db.execute("SELECT total(size) FROM documents WHERE tenant = ?", tenant)
    if size > 0 and used > quota.max_bytes:
        raise TooManyBytesError(quota.max_bytes)


def _get(db: sqlite3.Connection, document: str, table: Table, name: str) -> Row | None:
    query = "SELECT version, value FROM rows WHERE document = ? AND part = ? AND name = ?"
    found = db.execute(query, (document, table, name)).fetchone()
    return Row(*found) if found else None


def _put(
    db: sqlite3.Connection,
    document: str,
    table: Table,
    name: str,
    value: bytes,
    expected: int,
    *,
    wake: bool,
) -> int | None:
    row = _get(db, document, table, name)
    if (row.version if row else 0) != expected:
        return None
    [[version]] = db.execute(
        """UPDATE documents SET version = version + 1, num_wakes = num_wakes + :wake,
           due_at = coalesce(due_at, iif(:wake, :now, NULL)) WHERE id = :id RETURNING version""",
        {"id": document, "wake": wake, "now": time.time()},
    )
    db.execute("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", (document, table, name, version, value))
    return int(version)


def _make_room(db: sqlite3.Connection, size: int, rank: int, budget: int, tenant: str) -> bool:
    others = db.execute(
        """SELECT id, size, rank, coalesce(tenant, '') FROM reservations
           LEFT JOIN holders ON reservation = id ORDER BY rank, expires_at"""
    ).fetchall()
    held: Counter[str] = Counter()
    for _, other_size, _, holder in others:
        held[holder] += other_size
    excess, evicted = held.total() + size - budget, []
    for reservation, other_size, other_rank, holder in others:
        lead, is_idle = held[holder] - held[tenant], other_rank == 0
        by_rank = other_rank < rank and (is_idle or holder == tenant or lead > 0)
        by_share = lead >= other_size + size and (is_idle or rank > 0)
        if excess > 0 and (by_rank or by_share):
            evicted.append((reservation,))
            excess, held[holder] = excess - other_size, held[holder] - other_size
    if excess <= 0:
        db.executemany("DELETE FROM reservations WHERE id = ?", evicted)
    return excess <= 0
