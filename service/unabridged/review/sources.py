"""The documents that a client or a reader is given to review, each under its row's name."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath

from unabridged.client.methods import checked
from unabridged.client.sources import Source
from unabridged.schema.documents import DocumentSummary
from unabridged_model.errors import InputError

Sources = Source | Iterable[Source] | Mapping[str, Source]


def by_name(sources: Sources) -> list[tuple[str, Source]]:
    """A mapping's keys are the names. Otherwise a path or a stored document gives its own."""
    named: list[tuple[str, Source]]
    if isinstance(sources, Mapping):
        named = list(sources.items())
    else:
        is_one = isinstance(sources, str | bytes | DocumentSummary) or hasattr(sources, "read")
        given = sources if isinstance(sources, Iterable) and not is_one else [sources]
        named = [(_name(source, n), source) for n, source in enumerate(given, 1)]  # type: ignore[misc]
    if not named:
        raise InputError("There is no document to review.")
    return [(name.encode(errors="replace").decode(), checked(source)) for name, source in named]


def _name(source: object, number: int) -> str:
    if isinstance(source, DocumentSummary):
        return source.name or source.id
    return fspath(source) if isinstance(source, PathLike) else f"document {number}"
