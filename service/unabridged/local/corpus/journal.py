"""Which of a batch's files and rows have a result, so that a stopped batch resumes.

The lines are indexed in a temporary database, because a corpus need not fit in memory.
"""

import contextlib
import functools
import json
import logging
import math
import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, Self

from unabridged.local.corpus.inputs import InputRow, Item, place_of
from unabridged.local.corpus.locations import is_uri
from unabridged.local.corpus.output import Output
from unabridged.local.corpus.parquet import storable
from unabridged_client.errors import InputError, UnabridgedError

log = logging.getLogger(__name__)

# A whole file is row 0. `file` is its turn among the inputs, and a failure has no `stamp`.
_TABLES = """
CREATE TABLE earlier (place, row, stamp, has_text_id, line, UNIQUE (place, row));
CREATE TABLE results (file, row, stamp, has_text_id, line, UNIQUE (file, row));
CREATE INDEX earlier_stamps ON earlier (stamp, place);
CREATE INDEX result_stamps ON results (stamp);
"""
_MIXED = (
    "The model's fingerprint has changed from %s to %s, so --out may mix results that cannot be "
    "compared. Delete it to have all from one version."
)


class Journal:
    def __init__(self, output: Output, pin: str | None = None) -> None:
        """`pin` is the fingerprint that every result must have."""
        self._output, self._pin = output, pin
        self._versions: set[str] = set()  # the fingerprints of the results
        self._database = sqlite3.connect("")  # on disk, and gone however the process ends
        self._database.executescript(_TABLES)
        self._place = functools.lru_cache(64)(lambda name: place_of(storable(name)))
        self._turns: dict[str, int] = {}
        self._stamps: dict[str, str | None] = {}  # of whole files, from before they were read

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with contextlib.closing(self._database):
            self._output.save()
            if isinstance(error, sqlite3.OperationalError):
                raise UnabridgedError(f"Cannot index the results: {error}. Set TMPDIR elsewhere.")
            if not error:
                self._write()

    def resume(self, items: Iterable[Item]) -> tuple[int, int]:
        """Keep the results that still hold. Returns how many items there are, and how many done."""
        for line in self._output.earlier():
            with contextlib.suppress(ValueError):  # cut short when the batch was stopped
                fields = json.loads(line)
                self._put("earlier", self._place(fields["file"]), fields, line.rstrip() + b"\n")
                self._versions.update(filter(None, [fields.get("fingerprint")]))
        if self._pin and (others := self._versions - {self._pin}):
            raise InputError(
                f"--out holds results of the model's version {min(others)}, and not of "
                f"{self._pin}. Choose another --out, or delete it."
            )
        self._output.check_writable()
        num_items, num_done = 0, 0
        reached: dict[str, float] = {}  # by place: the last row whose earlier line gives way
        for item in items:
            self._turns.setdefault(item.name, len(self._turns))
            place, stamp = self._place(item.name), None if item.fault else item.stamp()
            if isinstance(item, InputRow):
                reached[place] = item.number
            else:
                self._stamps[item.name] = stamp
                reached.setdefault(place, 0)
            num_items, num_done = num_items + 1, num_done + self._reuse(item, place, stamp)
        # Only a table that cannot be read to its end today keeps its later rows' results.
        reached |= {self._place(x): math.inf for x in self._turns if self._stamps.get(x, True)}
        self._database.executemany(
            "DELETE FROM earlier WHERE place = ? AND row <= ?", reached.items()
        )
        self._drop_moved()
        if self._output.is_appendable:
            self._write()
        return num_items, num_done

    def is_done(self, item: Item) -> bool:
        query = "SELECT 1 FROM results WHERE file = ? AND row = ? AND stamp = ?"
        key = self._turns[item.name], _row(item), item.stamp()
        return not item.fault and bool(self._database.execute(query, key).fetchone())

    def add(self, item: Item, fields: dict[str, Any]) -> None:
        line = _line(fields := self._output.header | self._origin(item) | fields)
        if (version := str(fields.get("fingerprint", ""))) and version not in self._versions:
            if self._versions:
                log.warning(_MIXED, min(self._versions), version)
            self._versions.add(version)
        self._output.append(line)
        self._put("results", self._turns[item.name], fields, line)

    def _reuse(self, item: Item, place: str, stamp: str | None) -> bool:
        if isinstance(item, InputRow):  # it may have moved, even to another file
            found = self._database.execute("SELECT line FROM earlier WHERE stamp = ?", (stamp,))
        else:
            query = "SELECT line FROM earlier WHERE stamp = ? AND place = ?"
            found = self._database.execute(query, (stamp, place))
        if not (own := found.fetchone()):
            return False
        fields = json.loads(line := own[0])
        if isinstance(item, InputRow):
            line = _line(fields := fields | item.origin())
        self._put("results", self._turns[item.name], fields, line)
        return True

    def _drop_moved(self) -> None:
        """A table that was renamed, or is named from another folder, must not be there twice."""
        run = self._database.execute
        for (place,) in run("SELECT DISTINCT place FROM earlier WHERE row").fetchall():
            if is_uri(place) or os.path.lexists(place):
                continue
            query = "DELETE FROM earlier WHERE place = ? AND row AND "
            if run(f"{query} stamp IN (SELECT stamp FROM results)", (place,)).rowcount:
                run(f"{query} stamp IS NULL", (place,))

    def _origin(self, item: Item) -> dict[str, Any]:
        if isinstance(item, InputRow):
            return item.origin() | {"stamp": item.stamp()}
        return {"id": item.name, "file": item.name, "stamp": self._stamps.get(item.name)}

    def _put(self, table: str, key: object, fields: dict[str, Any], line: bytes) -> None:
        id, stamp = fields.get("id", ""), None if fields.get("error") else fields["stamp"]
        is_whole = id is None or (isinstance(id, int) and abs(id) < 2**63)
        values = key, fields.get("row") or 0, stamp, not is_whole, line
        self._database.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?, ?)", values)

    def _write(self) -> None:
        """The results of files that this command does not name stay, and come first."""

        def lines() -> Iterator[bytes]:
            for query in ("earlier ORDER BY rowid", "results ORDER BY file, row"):
                yield from (line for (line,) in self._database.execute(f"SELECT line FROM {query}"))

        queries = (f"SELECT 1 FROM {x} WHERE has_text_id" for x in ("earlier", "results"))
        self._output.replace(
            lines(), not any(self._database.execute(x).fetchone() for x in queries)
        )


def _row(item: Item) -> int:
    return item.number if isinstance(item, InputRow) else 0


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"
