"""Users' text, and places in it, for a terminal."""

import io
import re
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unabridged.tasks.schema import Place

Lines = Callable[[Any, str, bool], Iterable[str]]
"""Words a reply, given its file's name and whether there are several files to tell apart."""

_SPACES = re.compile(r"\s+")
# Controls but tabs and line ends; surrogates; and the marks that reorder the text after them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]|\r(?!\n)"
)


def harmless(text: str) -> str:
    """Without the characters by which a document could command a terminal, or disguise itself."""
    return _UNPRINTABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """One harmless line."""
    return harmless(_SPACES.sub(" ", text))


def where(place: "Place") -> str:
    page = f"page {place.page}, " if place.page else ""
    return f"{page}characters {place.start} to {place.end}"


def tolerate_any_text() -> None:
    """A console's encoding may lack a document's characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
