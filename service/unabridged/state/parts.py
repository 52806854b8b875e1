"""The scores of windows or paragraphs, filed in rows so that their reading stays small."""

from dataclasses import replace

from unabridged.errors import DamagedError
from unabridged.state.records import Record
from unabridged.store.base import Store
from unabridged_model.reading.reading import Reading
from unabridged_model.tasks.evidence import Excerpt

ROW = 64  # parts. Rows start at its multiples, so whoever writes one writes the same.
_BATCH = 64  # rows fetched at a time


class Parts(Record):
    parts: tuple[Excerpt, ...]


def file_parts(store: Store, document: str, name: str, reading: Reading) -> Reading:
    """Store all but a reading's latest parts, and return it without them."""
    while len(reading.parts) > ROW:
        row = Parts(parts=reading.parts[:ROW]).dump()
        store.put(document, "readings", f"{name}:{reading.num_filed}", row, 0)
        reading = replace(reading, parts=reading.parts[ROW:], num_filed=reading.num_filed + ROW)
    return reading


def fetch_parts(store: Store, document: str, name: str, reading: Reading) -> Reading:
    """The reading with all its parts."""
    names = [f"{name}:{first}" for first in range(0, reading.num_filed, ROW)]
    parts: list[Excerpt] = []
    for start in range(0, len(names), _BATCH):
        for row in store.get(document, "readings", names[start : start + _BATCH]):
            if not row:
                raise DamagedError(
                    "The store has lost some of this document's scores. Upload it again."
                )
            parts += Parts.load(row).parts
    return replace(reading, parts=(*parts, *reading.parts), num_filed=0)
