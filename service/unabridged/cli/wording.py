"""Replies, and places in a text, for a terminal."""

import io
import sys
from collections.abc import Callable, Iterable
from typing import Any

from unabridged.terminal import printable
from unabridged_client.schema.common import Place

Lines = Callable[[Any, str, bool], Iterable[str]]
"""Words a reply, given its file's name and whether there are several files to tell apart."""


def where(place: Place) -> str:
    page = f"page {place.page}, " if place.page else ""
    section = f"{printable(own)}, " if (own := getattr(place, "section", None)) else ""
    return f"{section}{page}characters {place.start} to {place.end}"


def tolerate_any_text() -> None:
    """A console's encoding may lack a document's characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
