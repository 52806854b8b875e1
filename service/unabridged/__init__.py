"""Classify documents of any length, and answer questions about them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unabridged.local.reader import Reader
    from unabridged_client import AsyncClient, Client, InputError, UnabridgedError

__all__ = ["AsyncClient", "Client", "InputError", "Reader", "UnabridgedError"]


def __getattr__(name: str) -> object:
    """Import on first use: the command line and the file parsers start through this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "unabridged.local.reader" if name == "Reader" else "unabridged_client"
    return getattr(import_module(home), name)
