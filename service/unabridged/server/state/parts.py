"""A reading's parts, filed in rows so that the reading itself stays small."""

from dataclasses import replace
from typing import Any, Generic

from unabridged.store.base import Store
from unabridged.store.record import Record
from unabridged_client.errors import DamagedError
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask, Part

ROW = 64  # parts. Rows start at its multiples, so whoever writes one writes the same.
_BATCH = 64  # rows fetched at a time


class Parts(Record, Generic[Part]):
    parts: tuple[Part, ...]


def file_parts(
    store: Store, document: str, name: str, task: AnyTask, reading: AnyReading
) -> AnyReading:
    """Store all but a reading's latest parts, and return it without them."""
    while len(reading.parts) > ROW:
        row = Parts[Any](parts=reading.parts[:ROW]).dump()
        store.put(
            document, "readings", f"{name}:{reading.num_filed}", row, 0, is_counted=task.is_counted
        )
        reading = replace(reading, parts=reading.parts[ROW:], num_filed=reading.num_filed + ROW)
    return reading


def fetch_parts(
    store: Store, document: str, name: str, task: AnyTask, reading: AnyReading, wanted: slice
) -> list[Any]:
    """Those of a reading's parts, filed or not."""
    first, stop, _ = wanted.indices(reading.num_filed + len(reading.parts))
    origin = min(first - first % ROW, reading.num_filed)
    names = [f"{name}:{at}" for at in range(origin, min(stop, reading.num_filed), ROW)]
    kind: Any = Parts.__class_getitem__(task.types[1])
    parts: list[object] = []
    for start in range(0, len(names), _BATCH):
        for row in store.get(document, "readings", names[start : start + _BATCH]):
            if not row:
                raise DamagedError(
                    "The store has lost some of this document's results. Upload it again."
                )
            parts += kind.load(row).parts
    return [*parts, *reading.parts][first - origin : stop - origin]
