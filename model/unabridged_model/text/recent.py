"""The tokens of the pieces that were read last, for other questions and models on the same text."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

MAX_TOKENS = 400_000  # a long novel, in some 15 MB
SECONDS = 30.0  # a deleted document leaves nothing here for longer

_ENTRY_TOKENS = 16  # an entry's own room, so that many tiny ones are bounded too

Tokens = NDArray[np.int32]  # [tokens, 3]: id, start and end, from the start of the piece


class RecentPieces:
    def __init__(self) -> None:
        self._held: OrderedDict[Hashable, tuple[Tokens, int]] = OrderedDict()
        self._size = 0
        self._changing = threading.Lock()
        self._timer: threading.Timer | None = None

    def get(self, key: Hashable) -> Tokens | None:
        return held[0] if (held := self._held.get(key)) else None

    def put(self, key: Hashable, tokens: Tokens, num_chars: int) -> None:
        """`num_chars` are held in the key, and a run of white space has any number of them."""
        size = max(len(tokens), num_chars // 8, _ENTRY_TOKENS)
        with self._changing:
            if key not in self._held:
                self._held[key] = tokens, size
                self._size += size
            while self._size > MAX_TOKENS:
                self._size -= self._held.popitem(last=False)[1][1]
            if not self._timer:
                self._timer = threading.Timer(SECONDS, self._forget)
                self._timer.daemon = True
                self._timer.start()

    def _forget(self) -> None:
        with self._changing:
            self._held.clear()
            self._size, self._timer = 0, None
