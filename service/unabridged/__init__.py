"""Classify documents of any length, and answer questions about them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unabridged.client.asynchronous import AsyncClient
    from unabridged.client.blocking import Client
    from unabridged.client.reader import Reader
    from unabridged_model.errors import InputError, UnabridgedError

__all__ = ["AsyncClient", "Client", "InputError", "Reader", "UnabridgedError"]

_HOMES = {
    "AsyncClient": "unabridged.client.asynchronous",
    "Client": "unabridged.client.blocking",
    "Reader": "unabridged.client.reader",
    "InputError": "unabridged_model.errors",
    "UnabridgedError": "unabridged_model.errors",
}


def __getattr__(name: str) -> object:
    """Import on first use: the command line and the file parsers start through this package."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
