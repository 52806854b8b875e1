"""A review in the store: its status, its request and its rows.

It is an entry like a document, under an id that no document can have. Its owner is not its tenant
but that tenant's shelf, so it is in no list of documents and has a quota of its own.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import pydantic

from unabridged.server.documents.corrections import change_corrections, corrections_of
from unabridged.store.base import RECORD, Store
from unabridged.store.record import Record
from unabridged_client.errors import (
    NoDocumentError,
    NoReviewError,
    StoreFullError,
    TooManyBytesError,
)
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
    """Format 1 had a correction only here, in place of the model's cell."""

    format: int = 2
    row: Row  # as the models filled it
    corrections: dict[str, Cell] = pydantic.Field(default={})  # the document's, as last seen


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

    def rows(self, documents: Sequence[str]) -> Iterator[RowRecord | None]:
        for start in range(0, len(documents), _ROWS_AT_ONCE):
            names = [f"row:{id}" for id in documents[start : start + _ROWS_AT_ONCE]]
            with self._existing():
                found = self._store.get(self._key, "readings", names)
            yield from (RowRecord.load(row) if row else None for row in found)

    def add_row(self, row: Row) -> None:
        """The first to be written stays."""
        self.put_row(self.brought_up_to_date(RowRecord(row=row)))

    def put_row(self, record: RowRecord) -> bool:
        """Unless another has been written since its version."""
        name, value = f"row:{record.row.document_id}", record.dump()
        with self._existing():
            return bool(
                self._store.put(self._key, "readings", name, value, record.version, is_counted=True)
            )

    def brought_up_to_date(self, record: RowRecord) -> RowRecord:
        """With its document's corrections. It keeps them, for when the document is gone."""
        document, cells, known = record.row.document_id or "", record.row.cells, record.corrections
        if old := {name: cell for name, cell in cells.items() if cell.checked}:
            cells = cells | {name: _unknown(cell) for name, cell in old.items()}
        with contextlib.suppress(NoDocumentError):
            known = old or known
            if old:
                change_corrections(self._store, document, lambda own: old | own)
            held = corrections_of(self._store, document).cells
            known = {name: cell for name, cell in held.items() if name in cells}
        if not old and known == record.corrections:
            return record
        row = record.row.model_copy(update={"cells": cells})
        record = RowRecord(row=row, corrections=known, version=record.version)
        with contextlib.suppress(StoreFullError, TooManyBytesError):  # it can be read all the same
            self.put_row(record)
        return record

    @property
    def is_corrected(self) -> bool:
        with self._existing():
            return bool(self._store.get(self._key, "status", ["corrected"])[0])

    def mark_corrected(self) -> None:
        """A write to `status` also makes the writes before it safe."""
        self._mark("corrected", wake=False)
        self.touch()

    def wake(self) -> None:
        """Put it on the agenda, unless it is there."""
        self._mark("woken", wake=True)

    def touch(self) -> None:
        with self._existing():
            self._store.touch(self._key, max(self._ttl, CORRECTED_TTL * self.is_corrected))

    def delete(self) -> None:
        self._store.delete(self._key)

    def _mark(self, name: str, *, wake: bool) -> None:
        with self._existing():
            [row] = self._store.get(self._key, "status", [name])
            self._store.put(
                self._key, "status", name, Record().dump(), row.version if row else 0, wake=wake
            )

    @contextlib.contextmanager
    def _existing(self) -> Iterator[None]:
        try:
            yield
        except NoDocumentError:
            raise NoReviewError(self.id) from None


def _unknown(corrected: Cell) -> Cell:
    note = "What the model said here was not kept. Review the document again."
    return Cell(kind=corrected.kind, status="unsure", score=corrected.score, note=note)
