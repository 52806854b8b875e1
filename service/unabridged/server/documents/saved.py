"""The pages that an extraction has done, as rows that go when it ends."""

import contextlib

from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import RowChange, Store
from unabridged.store.record import Record
from unabridged_client.errors import DamagedError

_BATCH = 64  # rows fetched at a time


class SavedPages(Record):
    pages: dict[str, str]  # the JSON that its reader gave for each, by key


def load_pages(store: Store, document: DocumentRecord) -> dict[str, str]:
    """Those in a row that is lost, damaged or of a later format are simply done again."""
    names, pages = _names(document), dict[str, str]()
    for start in range(0, len(names), _BATCH):
        for row in store.get(document.id, "readings", names[start : start + _BATCH]):
            with contextlib.suppress(DamagedError):
                pages |= SavedPages.load(row).pages if row else {}
    return pages


def saving(document: DocumentRecord, pages: dict[str, str]) -> RowChange:
    return RowChange(f"pages:{document.num_saved}", SavedPages(pages=pages).dump())


def deleting(document: DocumentRecord) -> list[RowChange]:
    return [RowChange(name, None) for name in _names(document)]


def _names(document: DocumentRecord) -> list[str]:
    return [f"pages:{number}" for number in range(document.num_saved)]
