"""The passages of each collection in LanceDB, for search by words and by vectors.

It is a cache. A collection whose table is lost or damaged starts again, empty.
"""

import contextlib
import fcntl
import logging
import os
import shutil
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, IvfSq

from unabridged.server.search.indexed import Indexed
from unabridged_client.errors import TemporaryError
from unabridged_model.search.fusion import Hit, fuse
from unabridged_model.search.vectors import Vector, decode, unit
from unabridged_model.search.words import terms_of
from unabridged_model.text.passages import Passage

_CANDIDATES = 100  # taken by words, and as many by vectors, at the least
_EXACT = 20_000  # up to this many passages, every vector is compared
_CLUSTER, _PROBES = 1024, 150  # beyond that: vectors in a cluster, and clusters compared
_PASSAGE = ("start", "end", "page", "text", "lead", "end_byte")

logger = logging.getLogger(__name__)


class SearchIndex:
    """One collection's. Threads can share it, and so can processes that share its folder."""

    def __init__(self, folder: Path, dimensions: int) -> None:
        self._folder, self._dimensions = folder, dimensions
        self._table: Any = None
        self._contents: tuple[int, dict[str, Indexed]] = 0, {}  # as of a version of the table
        self._num_changed = 0  # rows, since the engine's indexes were brought up to date
        self._lock = threading.RLock()

    def contents(self) -> Mapping[str, Indexed]:
        with self._lock, self._opened() as table:
            if (version := table.version) != self._contents[0]:
                rows = table.search().select(["document", "number", "is_last"]).limit(None)
                last = rows.to_arrow().group_by("document")
                found = last.aggregate([("number", "max"), ("is_last", "any")]).to_pylist()
                held = {
                    x["document"]: Indexed(x["number_max"] + 1, x["is_last_any"]) for x in found
                }
                self._contents = version, held
            return self._contents[1]

    def last(self, document: str) -> Passage:
        number = self.contents()[document].num_passages - 1
        with self._opened() as table:
            query = table.search().where(f"{_among([document])} AND number = {number}")
            return Passage(**query.select(list(_PASSAGE)).limit(1).to_list()[0])

    def add(self, additions: Mapping[str, tuple[Sequence[Passage], Indexed]]) -> None:
        """For each document, its next passages, and how much is held with those."""
        with _locked(self._folder), self._lock:
            held, rows = dict(self.contents()), []
            for id, (passages, after) in additions.items():
                first = after.num_passages - len(passages)
                if passages and first == held.get(id, Indexed()).num_passages:
                    held[id] = after
                    rows += [self._row(id, first + n, x, after) for n, x in enumerate(passages)]
            if rows:
                self._num_changed += len(rows)
                with self._opened() as table:
                    self._note(table.add(pa.Table.from_pylist(rows, table.schema)).version, held)

    def remove(self, documents: Collection[str]) -> None:
        with _locked(self._folder), self._lock:
            held = self.contents()
            if gone := held.keys() & documents:
                self._num_changed += sum(held[id].num_passages for id in gone)
                with self._opened() as table:
                    kept = {id: each for id, each in held.items() if id not in gone}
                    self._note(table.delete(_among(gone)).version, kept)

    def optimise(self, *, is_busy: bool, is_tidying: bool) -> None:
        """Bring new rows into the engine's indexes, and clear deleted ones off the disk.

        While rows keep coming, it waits until they are a good share of the table.
        """
        size = sum(each.num_passages for each in self.contents().values())
        if is_tidying or self._num_changed > (max(size // 5, _EXACT // 10) if is_busy else 0):
            with _locked(self._folder), self._opened() as table:
                if self._dimensions and size > _EXACT:
                    _cluster(table, size)
                table.optimize(cleanup_older_than=timedelta(minutes=1))
            self._num_changed = 0

    def search(
        self, query: str, vector: Vector | None, count: int, among: Collection[str] | None = None
    ) -> list[Hit]:
        """The best of the passages that words or vectors put first. `among` names documents."""
        columns = ["document", *_PASSAGE, *(["vector"] if self._dimensions else [])]

        def best(search: Any, score: str) -> dict[tuple[str, int], dict[str, Any]]:
            search = search if among is None else search.where(_among(among), prefilter=True)
            rows = search.select([*columns, score]).limit(max(count, _CANDIDATES)).to_arrow()
            found = rows.select([x for x in rows.column_names if x != "vector"]).to_pylist()
            for row, own in zip(found, _vectors(rows), strict=False):
                row["vector"] = own
            return {(row["document"], row["start"]): row for row in found}

        with self._opened() as table:
            words = _words(query)
            found = best(table.search(words, query_type="fts"), "_score") if words else {}
            # A passage that words did not put first scores less than those, if at all.
            is_cut = len(found) >= max(count, _CANDIDATES)
            floor = min(row["_score"] for row in found.values()) / 2 if is_cut else 0
            if vector is not None:
                near = table.search(unit(vector), "vector").distance_type("cosine").nprobes(_PROBES)
                found = best(near, "_distance") | found
        rows = [found[key] for key in sorted(found)]
        if not rows:
            return []
        kinds = [np.array([row.get("_score", floor) for row in rows])]
        if vector is not None:
            kinds.append(np.array([row["vector"] for row in rows]) @ unit(vector))
        scores = fuse(kinds)
        return [
            Hit(rows[n]["document"], Passage(*(rows[n][x] for x in _PASSAGE)), float(scores[n]))
            for n in np.argsort(-scores, kind="stable")[:count]
        ]

    def _note(self, version: int, held: dict[str, Indexed]) -> None:
        """Keep what is known of the contents, unless another process has written meanwhile."""
        self._contents = (version, held) if version == self._contents[0] + 1 else (0, {})

    def _row(self, document: str, number: int, passage: Passage, after: Indexed) -> dict[str, Any]:
        is_last = after.is_whole and number == after.num_passages - 1
        own = {"document": document, "number": number, "is_last": is_last}
        searched = {"words": _words(passage.text), "vector": unit(decode(passage.vector))}
        return vars(passage) | own | searched

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            if self._table is None:
                with self._lock, _locked(self._folder.parent):
                    self._table = self._open() if self._table is None else self._table
            yield self._table
        except (RuntimeError, OSError, ValueError) as error:
            logger.warning("The index in %s is to be rebuilt: %s", self._folder, error)
            self._table, self._contents = None, (0, {})
            shutil.rmtree(self._folder, ignore_errors=True)
            raise TemporaryError("The search index is being rebuilt. Try again shortly.") from error

    def _open(self) -> Any:
        fields = dict.fromkeys(["document", "text", "lead", "words"], pa.string())
        fields |= dict.fromkeys(["number", "start", "end", "page", "end_byte"], pa.int64())
        fields |= {"is_last": pa.bool_()}
        if self._dimensions:
            fields["vector"] = pa.list_(pa.float32(), self._dimensions)
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        database = lancedb.connect(self._folder, read_consistency_interval=timedelta(0))
        table = database.create_table("passages", schema=pa.schema(fields), exist_ok=True)
        if not table.list_indices():
            as_given: Any = {"stem": False, "remove_stop_words": False, "ascii_folding": False}
            table.create_index("words", config=FTS(base_tokenizer="whitespace", **as_given))
        return table


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other processes out. Two would add the same passages, or fail each other's commits."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _cluster(table: Any, size: int) -> None:
    """Group the vectors anew whenever their number has doubled or halved."""
    name = f"vectors{size.bit_length()}"
    if (known := [x.name for x in table.list_indices() if x.columns == ["vector"]]) != [name]:
        for each in known:
            table.drop_index(each)
        config = IvfSq("cosine", target_partition_size=_CLUSTER, sample_rate=64, max_iterations=15)
        table.create_index("vector", config=config, name=name)


def _words(text: str) -> str:
    """Our own terms, so that a collection matches words as a single document does."""
    return " ".join(map("{:x}".format, terms_of(text).tolist()))


def _vectors(rows: Any) -> Any:
    if "vector" not in rows.column_names or not len(rows):
        return ()
    return rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)


def _among(documents: Collection[str]) -> str:
    """Ids are ours, and hexadecimal."""
    return f"document IN ({', '.join(map(repr, documents))})"
