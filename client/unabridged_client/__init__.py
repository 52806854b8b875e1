"""The clients of an Unabridged service. They need no model and no numpy."""

from importlib import import_module
from typing import TYPE_CHECKING

from unabridged_client.errors import InputError, UnabridgedError

if TYPE_CHECKING:
    from unabridged_client.asynchronous import AsyncClient
    from unabridged_client.blocking import Client

__all__ = ["AsyncClient", "Client", "InputError", "UnabridgedError"]

_HOMES = {"AsyncClient": "asynchronous", "Client": "blocking"}


def __getattr__(name: str) -> object:
    """Import on first use: each file's parser starts through this package, for its errors."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
