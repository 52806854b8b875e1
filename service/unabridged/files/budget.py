"""What a file shares with all the files inside it: its limits, and the pages that are done.

A page is read once, and kept as JSON under its file's digest and its number. A parse that is
given those pages passes over them, and so ends with the text of one that was never stopped.
"""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from unabridged.files.limits import Limits

_NEARLY_ALL = 0.99  # the pages have yet to be joined

Fields = dict[str, Any]


class Lost(Enum):
    """Why a page's parser did not come to its end. Each is a cause, and what to do about it."""

    SLOW = "over the limit of processor time", "Raise `extraction_seconds`."
    STUCK = "too hard for the parser, which hung", ""
    CRASHED = "damaged, or over the limit of memory", "It may need more `extraction_memory`."

    def dump(self) -> str:
        return json.dumps(self.name)


class Witness:
    """Is told of each page that is read afresh."""

    def reading(self, key: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def done(self, key: str, page: str, share: float) -> None:
        """`share` is of the whole file."""


class Budget:
    def __init__(self, limits: Limits, pages: Mapping[str, str], witness: Witness) -> None:
        self.limits = limits
        self.file_size = 1  # once it is unpacked. Pages count for their share of its bytes.
        self._pages = dict(pages)
        self._witness = witness
        self._size = 0
        self._size_done = 0.0

    def spend(self, size: int) -> None:
        self.limits.check_size(self._size + size)
        self._size += size

    def pages(
        self, data: bytes, count: int, read: Callable[[int], Fields]
    ) -> Iterator[Fields | Lost]:
        """Those of the PDF or the picture in `data`. `read` is given a page's index."""
        digest = hashlib.sha256(data).hexdigest()[:24]
        for index in range(count):
            self._size_done += len(data) / count
            if (key := f"{digest}:{index}") not in self._pages:
                with self._witness.reading(key):
                    self._pages[key] = _attempt(read, index)
                share = min(round(self._size_done / self.file_size, 4), _NEARLY_ALL)
                self._witness.done(key, self._pages[key], share)
            page = json.loads(self._pages[key])
            yield Lost[page] if isinstance(page, str) else page


def _attempt(read: Callable[[int], Fields], index: int) -> str:
    try:
        return json.dumps(read(index), separators=(",", ":"))
    except MemoryError:  # earlier pages may be to blame, so a fresh process should try
        raise
    except Exception:
        return Lost.CRASHED.dump()
