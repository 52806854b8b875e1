"""What lists, searches and reviews know of each document, and choosing some by metadata."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from unabridged.files.caveats import is_whole
from unabridged.server.state.records import DocumentRecord
from unabridged_client.schema.common import Metadata, Where

_OLD_PLACE = re.compile(r"([0-9a-f]{32}):[0-9a-f]{32}")  # where format 2 had it: in the checksum


@dataclass(slots=True)
class Entry:
    name: str | None = None
    collection: str | None = None
    metadata: Metadata | None = None
    place: str | None = None
    earlier: tuple[str, ...] = ()
    is_whole: bool = True  # no part of its file went unread
    is_final: bool = True  # only its metadata can still change
    version: int = 0  # of the document in the store, when it was last looked at
    fault: str | None = None  # why it could not be indexed

    @classmethod
    def of(cls, document: DocumentRecord) -> "Entry":
        old = _OLD_PLACE.fullmatch(document.checksum or "")
        place = document.place or (old[1] if old else document.name)
        return cls(
            document.name,
            document.collection,
            document.properties or None,
            place and composed(place),
            document.earlier,
            not document.is_complete or is_whole(document.caveats),
            document.status in ("complete", "failed"),
        )


def composed(text: str) -> str:
    """macOS writes é in a file's name as two characters."""
    return unicodedata.normalize("NFC", text)


def matching(
    entries: Mapping[str, Entry], where: Where | None
) -> tuple[dict[str, Entry], list[str]]:
    """Those that match every key, and a warning for each key that none has."""
    if not where:
        return dict(entries), []
    wanted = {composed(key): value for key, value in where.items()}
    found, unknown = {}, dict.fromkeys(wanted)
    for id, entry in entries.items():
        own = {composed(key): value for key, value in (entry.metadata or {}).items()}
        unknown = {key: None for key in unknown if key not in own}
        if all(_meet(own.get(key, []), value) for key, value in wanted.items()):
            found[id] = entry
    return found, [f"No document has the key {key[:100]!r} in its metadata." for key in unknown]


def _meet(one: object, other: object) -> bool:
    """A list means any of its values. A number meets any text that spells it."""
    if isinstance(one, list) or isinstance(other, list):
        values, single = (one, other) if isinstance(one, list) else (other, one)
        assert isinstance(values, list)
        return any(_meet(value, single) for value in values)
    a, b = (str(x).lower() if isinstance(x, bool) else composed(str(x)) for x in (one, other))
    if not {type(one), type(other)} & {int, float}:
        return a == b
    try:
        return Decimal(a) == Decimal(b)
    except InvalidOperation:
        return False
