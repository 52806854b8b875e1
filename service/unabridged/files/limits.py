"""What one file may cost."""

import contextlib
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from unabridged_client.errors import InputError

HAS_TIMER = hasattr(signal, "setitimer")  # Windows has none, so there the parent counts the time

_MIB = 2**20


@dataclass(frozen=True)
class Limits:
    size: int = 256 * _MIB  # bytes, of what is unpacked and of the text
    seconds: float = 120  # of processor time, for each page and for all that is not a page
    memory: int = 2048 * _MIB  # bytes of address space; only Linux enforces it

    def check_size(self, size: int) -> None:
        if size > self.size:
            raise InputError(
                f"The file expands to more than the limit of {self.size:,} bytes "
                "(`max_document_size`). Split it."
            )


@contextlib.contextmanager
def processor_time(seconds: float | None) -> Iterator[None]:
    """SIGPROF ends the process once the block has used so much. An outer limit stands still."""
    if not HAS_TIMER:
        yield
        return
    left, _ = signal.setitimer(signal.ITIMER_PROF, seconds or 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, left)
