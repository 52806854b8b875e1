"""A review in the store: its status, its request and its rows.

It is an entry like a document, under an id that no document can have. Its owner is not its tenant
but that tenant's shelf, so it is in no list of documents and has a quota of its own.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from unabridged.store.base import RECORD, Store
from unabridged.store.record import Record
from unabridged_client.errors import InputError, NoDocumentError, NoReviewError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Cell, ReviewStatus, Row

PREFIX = "review-"

CORRECTED_TTL = 365 * 24 * 3600  # seconds; what a person has checked cannot be computed again

_ROWS_AT_ONCE = 64


def shelf_of(tenant: str) -> str:
    return f"reviews:{tenant}"


class ReviewRecord(Record):
    tenant: str
    origin: str  # a digest of the request, to tell a retry from a reused key
    state: ReviewStatus


class OrderRecord(Record):
    """What is to be reviewed. It never changes."""

    fields: dict[str, Field]
    names: dict[str, str]  # by document id, in the table's order


class RowRecord(Record):
    row: Row


class StoredReview:
    def __init__(self, store: Store, id: str, ttl: float) -> None:
        self.id = id
        self._store = store
        self._key = PREFIX + id
        self._ttl = ttl

    def record(self) -> ReviewRecord:
        with self._existing():
            [row] = self._store.get(self._key, "status", [RECORD])
        if not row:
            raise NoReviewError(self.id)
        return ReviewRecord.load(row)

    def update(self, **changes: Any) -> ReviewStatus:
        """Change its status if it is still running, and return that."""
        while True:
            record = self.record()
            state = record.state.model_copy(update=changes)
            if record.state.status != "running" or state == record.state:
                return record.state
            value = record.model_copy(update={"state": state}).dump()
            with self._existing():
                if self._store.put(self._key, "status", RECORD, value, record.version):
                    self.touch()
                    return state

    def order(self) -> OrderRecord | None:
        """None while the review is being made."""
        with self._existing():
            [row] = self._store.get(self._key, "status", ["order"])
        return OrderRecord.load(row) if row else None

    def put_order(self, order: OrderRecord) -> None:
        with self._existing():
            self._store.put(
                self._key, "status", "order", order.dump(), 0, wake=True, is_counted=True
            )

    def rows(self, documents: Sequence[str]) -> Iterator[Row | None]:
        for start in range(0, len(documents), _ROWS_AT_ONCE):
            names = [f"row:{id}" for id in documents[start : start + _ROWS_AT_ONCE]]
            with self._existing():
                found = self._store.get(self._key, "readings", names)
            yield from (RowRecord.load(row).row if row else None for row in found)

    def put_row(self, row: Row) -> None:
        """The first to be written stays."""
        name, value = f"row:{row.document_id}", RowRecord(row=row).dump()
        with self._existing():
            self._store.put(self._key, "readings", name, value, 0, is_counted=True)

    def correct(self, document: str, field: str, change: Callable[[Cell], Cell]) -> Cell:
        name = f"row:{document}"
        while True:
            with self._existing():
                [held] = self._store.get(self._key, "readings", [name])
                if not held or field not in (row := RowRecord.load(held).row).cells:
                    raise InputError("The review has no such cell, or has not come to it yet.")
                row.cells[field] = change(row.cells[field])
                self._store.put(self._key, "status", "corrected", Record().dump(), 0)
                if self._store.put(
                    self._key, "readings", name, RowRecord(row=row).dump(), held.version
                ):
                    self.touch()
                    return row.cells[field]

    def wake(self) -> None:
        """Put it on the agenda, unless it is there."""
        with self._existing():
            [row] = self._store.get(self._key, "status", ["woken"])
            version = row.version if row else 0
            self._store.put(self._key, "status", "woken", Record().dump(), version, wake=True)

    def touch(self) -> None:
        with self._existing():
            [is_corrected] = self._store.get(self._key, "status", ["corrected"])
            self._store.touch(self._key, max(self._ttl, CORRECTED_TTL if is_corrected else 0))

    def delete(self) -> None:
        self._store.delete(self._key)

    @contextlib.contextmanager
    def _existing(self) -> Iterator[None]:
        try:
            yield
        except NoDocumentError:
            raise NoReviewError(self.id) from None
