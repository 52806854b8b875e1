"""Where a replica finds a reading's memory: in its own hands, in the store, or by replay."""

import threading
from collections import OrderedDict

from unabridged.store.base import Store
from unabridged_model.reading.memory import dump_memory, load_memory
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory

HELD_SECONDS = 60.0  # so that nothing of a deleted document stays. The store has a copy.

_NUM_HELD = 4


class Memories:
    """A reading's memory at a given window is always the same, whoever computed it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: OrderedDict[tuple[str, str], tuple[int, Memory]] = OrderedDict()
        self._lock = threading.Lock()
        self._clearing: threading.Timer | None = None

    def get(self, document: str, reading: str, window: int) -> Memory | None:
        """The memory with which to read `window`; None if it is lost, stale or damaged."""
        with self._lock:
            held_window, memory = self._held.get((document, reading), (None, ()))
        if held_window == window:
            return memory
        blocks = self._store.get_memory(document, reading)
        stored = load_memory(blocks, f"{document}/{reading}/{window}")
        if blocks and stored is None:  # a damaged block would pass for the sound one of its name
            self._store.put_memory(document, reading, {})
        return stored

    def put(self, document: str, reading: str, window: int, memory: Memory, layout: Layout) -> None:
        with self._lock:
            self._held[document, reading] = window, memory
            self._held.move_to_end((document, reading))
            if len(self._held) > _NUM_HELD:
                self._held.popitem(last=False)
            if not self._clearing:
                self._watch()
        blocks = dump_memory(memory, layout, f"{document}/{reading}/{window}")
        self._store.put_memory(document, reading, blocks)

    def drop(self, document: str, reading: str) -> None:
        with self._lock:
            self._held.pop((document, reading), None)
        self._store.release_memory(document, reading)

    def _watch(self) -> None:
        windows = {key: window for key, (window, _) in self._held.items()}
        self._clearing = threading.Timer(HELD_SECONDS, self._clear, [windows])
        self._clearing.daemon = True
        self._clearing.start()

    def _clear(self, windows: dict[tuple[str, str], int]) -> None:
        """Those of readings that have stood still since they were at these windows."""
        with self._lock:
            for key in [key for key, (now, _) in self._held.items() if windows.get(key) == now]:
                del self._held[key]
            self._clearing = None
            if self._held:
                self._watch()
