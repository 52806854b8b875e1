"""Where a reading gets its text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol


class Text(Protocol):
    @property
    def is_complete(self) -> bool:
        """False while more may be appended."""

    def chunks(self, byte: int) -> Iterator[str]:
        """The text from this offset of its UTF-8 form on, fetched no faster than it is used."""


@dataclass(frozen=True)
class PlainText:
    """A text held as a string."""

    text: str
    is_complete: bool = True

    def chunks(self, byte: int) -> Iterator[str]:
        yield self.text.encode()[byte:].decode() if byte else self.text
