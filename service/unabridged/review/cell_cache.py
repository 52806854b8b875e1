"""Cells that are kept with their document, so that no review computes one twice."""

import contextlib
from collections.abc import Mapping

from unabridged.review.columns import Column
from unabridged.review.row import CellRecord
from unabridged.store.base import Store
from unabridged_client.errors import DamagedError


class CellCache:
    """One document's. Those that are lost or damaged are computed again."""

    def __init__(self, store: Store, document: str, columns: Mapping[str, Column]) -> None:
        self._store = store
        self._document = document
        self._names = {name: f"cell:{column.key}" for name, column in columns.items()}
        rows = store.get(document, "readings", list(self._names.values()))
        self._versions: dict[str, int] = {}
        self.records: dict[str, CellRecord] = {}
        for name, row in zip(columns, rows, strict=True):
            if row:
                self._versions[name] = row.version
                with contextlib.suppress(DamagedError):
                    self.records[name] = CellRecord.load(row)
        self.missing = {name: columns[name] for name in columns if name not in self.records}

    def add(self, records: Mapping[str, CellRecord]) -> dict[str, CellRecord]:
        """Keep the missing ones. Returns all, in the columns' order."""
        for name, record in records.items():
            if not record.is_final:
                continue
            row, version = self._names[name], self._versions.get(name, 0)
            self._store.put(
                self._document, "readings", row, record.dump(), version, is_counted=True
            )
        self.records |= records
        return {name: self.records[name] for name in self._names}
