"""What one file may cost."""

from dataclasses import dataclass

from unabridged_model.errors import InputError

_MIB = 2**20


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
