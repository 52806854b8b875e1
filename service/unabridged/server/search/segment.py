"""One file of an index. It is written once, and every byte that is read back is checked.

It has a header, then the tables that a search keeps in memory, then the vectors.
"""

import contextlib
import json
import os
import struct
import uuid
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import safetensors.numpy

from unabridged.server.search import sketch
from unabridged.server.search.rows import ONE, Array, Rows, Run

SUFFIX = ".segment"

_PREFIX = struct.Struct("<II")  # the header's size and checksum


class DamagedSegmentError(Exception):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged")
        self.path = path


class Segment:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._tables: dict[str, Array] | None = None
        with path.open("rb") as file:
            size, checksum = _PREFIX.unpack(file.read(_PREFIX.size).ljust(_PREFIX.size, b"\0"))
            if not 0 < size <= os.fstat(file.fileno()).st_size:
                raise DamagedSegmentError(path)
            header = json.loads(self._checked(file.read(size), checksum))
        self.runs = [Run(*each) for each in header["runs"]]
        self.replaces: list[str] = header["replaces"]  # files that a crash may have left beside it
        self._tables_at, self._tables_size = _PREFIX.size + size, header["size"]
        self._checksum = header["checksum"]
        self._sizes = np.array([run.stop - run.first for run in self.runs])
        self._stops = np.cumsum(self._sizes)

    @classmethod
    def write(cls, folder: Path, rows: Rows, replaces: Sequence["Segment"]) -> "Segment":
        """It appears whole or not at all. A power cut may damage it, which costs a refill."""
        tables = safetensors.numpy.save(_tables(rows))
        about = {"runs": rows.runs(), "replaces": [each.path.name for each in replaces]}
        header = json.dumps(about | {"size": len(tables), "checksum": zlib.crc32(tables)}).encode()
        prefix, draft = _PREFIX.pack(len(header), zlib.crc32(header)), folder / uuid.uuid4().hex
        try:
            with draft.open("xb") as file:
                file.writelines([prefix, header, tables, rows.vectors.tobytes()])
            return cls(draft.rename(draft.with_suffix(SUFFIX)))
        finally:
            draft.unlink(missing_ok=True)

    def __len__(self) -> int:
        return int(self._stops[-1])

    @property
    def tables(self) -> dict[str, Array]:
        if (tables := self._tables) is None:
            with self._opened() as file:
                data = os.pread(file.fileno(), self._tables_size, self._tables_at)
            tables = self._tables = safetensors.numpy.load(self._checked(data, self._checksum))
        return tables

    def unload(self) -> None:
        self._tables = None

    def each_row(self, by_run: Sequence[bool]) -> Array:
        return np.repeat(by_run, self._sizes)

    def document(self, row: int) -> str:
        return self.runs[int(self._stops.searchsorted(row, "right"))].document

    def postings(self, terms: Array) -> list[tuple[Array, Array]]:
        """For each term: the rows that have it, and how often."""
        known, starts, owners, counts = (
            self.tables[name] for name in ("terms", "starts", "owners", "counts")
        )
        ends = (starts[known.searchsorted(terms, side)].tolist() for side in ("left", "right"))
        return [(owners[a:b], counts[a:b]) for a, b in zip(*ends, strict=True)]

    def vectors(self, rows: Array) -> Array:
        """Of these rows, which are in order."""
        checksums, dimensions = self.tables["checksums"], len(self.tables["centre"])
        size, origin = 2 * dimensions, self._tables_at + self._tables_size
        borders = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist(), len(rows)]
        spans = zip(rows[borders[:-1]].tolist(), np.diff(borders).tolist(), strict=True)
        with self._opened() as file:
            data = b"".join(os.pread(file.fileno(), n * size, origin + x * size) for x, n in spans)
        if len(data) != len(rows) * size:
            raise DamagedSegmentError(self.path)
        vectors: Array = np.frombuffer(data, "<i2").reshape(len(rows), dimensions)
        if [zlib.crc32(each) for each in vectors] != checksums[rows].tolist():
            raise DamagedSegmentError(self.path)
        return vectors

    def rows(self) -> Rows:
        tables = self.tables
        return Rows(
            [
                (run.document, number, run.is_last and number == run.stop - 1)
                for run in self.runs
                for number in range(run.first, run.stop)
            ],
            tables["extents"],
            self.vectors(np.arange(len(self))),
            np.repeat(tables["terms"], np.diff(tables["starts"])),
            tables["owners"].astype(np.int64),
            tables["counts"],
        )

    def _checked(self, data: bytes, checksum: int) -> bytes:
        if zlib.crc32(data) != checksum:
            raise DamagedSegmentError(self.path)
        return data

    @contextlib.contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb", buffering=0) as file:
                yield file
        except FileNotFoundError as error:
            raise DamagedSegmentError(self.path) from error


def _tables(rows: Rows) -> dict[str, Array]:
    order = np.argsort(rows.terms, kind="stable")
    terms, starts = np.unique(rows.terms[order], return_index=True)
    return sketch.of(rows.vectors / np.float32(ONE)) | {
        "extents": rows.extents,
        "checksums": np.array(list(map(zlib.crc32, rows.vectors)), np.uint32),
        "lengths": np.bincount(rows.owners, rows.counts, len(rows)).astype(np.float32),
        "terms": terms,
        "starts": np.append(starts, len(order)).astype(np.int32),
        "owners": rows.owners[order].astype(np.uint16),
        "counts": rows.counts[order],
    }
