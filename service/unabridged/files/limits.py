"""What one file may cost."""

import time
from dataclasses import dataclass

from unabridged_client.errors import InputError

_MIB = 2**20
_OCR_SHARE = 0.7  # of the time limit; the rest is for the page in hand


@dataclass(frozen=True)
class Limits:
    size: int = 256 * _MIB  # bytes, of what is unpacked and of the text
    seconds: float = 120
    memory: int = 2048 * _MIB  # bytes of address space; only Linux enforces it

    def check_size(self, size: int) -> None:
        if size > self.size:
            raise InputError(
                f"The file expands to more than the limit of {self.size:,} bytes. Split it."
            )


class Budget:
    """What is left of the limits, for a file and all the files inside it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._size = 0
        self._has_ocr_begun = False
        self._ocr_ends_at = time.monotonic() + limits.seconds * _OCR_SHARE

    def spend(self, size: int) -> None:
        self.limits.check_size(self._size + size)
        self._size += size

    def take_ocr_page(self) -> bool:
        """Whether there is time for one more. The first is always tried."""
        is_first, self._has_ocr_begun = not self._has_ocr_begun, True
        return is_first or time.monotonic() < self._ocr_ends_at
