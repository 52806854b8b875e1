"""The corrections that are kept with a document."""

from collections.abc import Callable

from pydantic import Field

from unabridged.review.checked import Corrections
from unabridged.store.base import Store
from unabridged.store.record import Record
from unabridged_client.schema.reviews import Cell

_NAME = "corrections"  # in `status`, whose writes are as safe as an acknowledged byte


class CorrectionsRecord(Record):
    cells: dict[str, Cell] = Field(default={})


def corrections_of(store: Store, document: str) -> CorrectionsRecord:
    [row] = store.get(document, "status", [_NAME])
    return CorrectionsRecord.load(row) if row else CorrectionsRecord()


def change_corrections(
    store: Store, document: str, change: Callable[[dict[str, Cell]], Corrections]
) -> None:
    while True:
        held = corrections_of(store, document)
        if (cells := dict(change(held.cells))) == held.cells:
            return
        if store.put(
            document,
            "status",
            _NAME,
            CorrectionsRecord(cells=cells).dump(),
            held.version,
            is_counted=True,
        ):
            return
