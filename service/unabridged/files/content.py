"""What a file was found to hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from unabridged.files.decoding import Decoding
from unabridged.files.sniffing import Format

_MAX_NAMED = 10


@dataclass(frozen=True)
class Content:
    text: str
    format: Format  # for gzip, that of the file inside
    encoding: str | None = None
    num_pages: int | None = None  # each ends with a form feed
    warnings: Sequence[str] = ()  # what was left unread


def decode(data: bytes, encoding: str | None) -> Content:
    """A whole text file."""
    state, text = Decoding(encoding).advance(data, is_complete=True)
    state.check()
    return Content(text, "text", state.encoding or "utf-8", warnings=state.warnings)


def listing(names: Sequence[str]) -> str:
    """Names for a warning, which must stay short however many there are."""
    more = f" and {len(names) - _MAX_NAMED:,} more" if names[_MAX_NAMED:] else ""
    return ", ".join(name[:100] for name in names[:_MAX_NAMED]) + more
