"""What the service needs from a store. The store gives the rows no meaning; the ingress does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Table = Literal["status", "readings"]
"""`status` holds what users can follow: the document's record and its jobs."""

Stream = Literal["bytes", "text"]
"""`bytes` is what was uploaded. `text` is its text as UTF-8, kept only where that differs."""

RECORD = "document"  # the name of a document's own row in `status`
UNCOUNTED = 2048  # bytes of a document's record, or of a job's request, outside the quota


@dataclass(frozen=True)
class Row:
    """A value and its version. A document's writes are numbered 1, 2, 3, ... across its rows."""

    version: int
    value: bytes


@dataclass(frozen=True)
class Claim:
    """A document taken from the agenda, and how often it had been woken by then."""

    document: str
    num_wakes: int


@dataclass(frozen=True)
class Addition:
    """Data for the end of a stream, which must be `offset` bytes long."""

    stream: Stream
    offset: int
    data: bytes


@dataclass(frozen=True)
class RowChange:
    """A row of `readings` that changes with the document's record, and counts toward the quota."""

    name: str
    value: bytes | None  # None deletes it


Changes = Sequence[Addition | RowChange]


@dataclass(frozen=True)
class Quota:
    """What one tenant may hold. Both streams count, and so do stored vectors."""

    max_documents: int = 2**53
    max_bytes: int = 2**53


@dataclass(frozen=True)
class Census:
    """What the store holds, over all tenants."""

    num_documents: int
    num_bytes: int
    num_on_agenda: int


class Store(Protocol):
    """Every method is atomic, and may raise `StoreDownError` or `StoreFullError`.

    Those that read or write a document's rows or bytes raise `NoDocumentError` once it is gone.
    With `redis_replicas`, a write that users can see returns only once it is replicated. If it
    raises `StoreDownError`, it may have happened or not.
    """

    @property
    def name(self) -> str: ...

    def check(self) -> list[str]:
        """Reach the store, and return warnings about its configuration."""

    def is_full(self) -> bool:
        """Whether it refuses new bytes. It can still be read, and documents deleted."""

    # Documents

    def create(
        self, document: str, record: bytes, ttl: float, *, tenant: str | None, alias: str = ""
    ) -> str:
        """Make a document and return its id, or the id of a living one that has this alias.

        A document of no tenant is in no list and under no quota.
        """

    def append(
        self, document: str, record: bytes, expected: int, changes: Changes, ttl: float
    ) -> int | None:
        """Make the changes, replace the record, touch and wake the document. Returns like `put`."""

    def confirm(self, document: str) -> Row | None:
        """The document's record, once all that it counts is as safe as an acknowledged write."""

    def trim(self, document: str) -> None:
        """Free the room that was kept for further appends."""

    def charge(self, document: str, size: int) -> None:
        """Count this many more bytes toward the quota, for as long as the document lives."""

    def read(self, document: str, start: int, end: int, stream: Stream = "bytes") -> bytes:
        """The bytes in [start, end), or fewer if some were lost."""

    def touch(self, document: str, ttl: float) -> None:
        """Keep a document for `ttl` seconds from now."""

    def expiry(self, document: str) -> float:
        """When a document expires, in seconds since the epoch."""

    def documents(self, tenant: str, after: str, limit: int) -> list[str]:
        """A tenant's ids that follow `after`, in order. Some may have just expired."""

    def census(self) -> Census: ...

    def delete(self, document: str) -> bool:
        """Remove every trace of a document, and say whether it existed."""

    def sweep(self) -> None:
        """Remove what is left of expired documents and memory, and of deleted ones in a log."""

    # Rows

    def get(self, document: str, table: Table, names: Sequence[str]) -> list[Row | None]: ...

    def changes(self, document: str, after: int) -> dict[str, Row]:
        """The rows of `status` whose version is above `after`."""

    def versions(self, documents: Sequence[str]) -> list[int]:
        """The number of each one's last write, or 0 if it is gone."""

    def put(
        self,
        document: str,
        table: Table,
        name: str,
        value: bytes,
        expected: int,
        *,
        wake: bool = False,
        is_counted: bool = False,
    ) -> int | None:
        """Write a row if its version is `expected` (0 for none); return the new one, or None.

        A row that `is_counted`, at each of its writes, counts toward its tenant's quota.
        """

    # The agenda: documents that were woken and may have background work

    def claim(self, limit: int, lease: float) -> list[Claim]:
        """Take documents that are due, longest due first. Each is due again in `lease` seconds."""

    def postpone(self, document: str, seconds: float) -> None:
        """Make a document on the agenda due that long from now."""

    def settle(self, claim: Claim) -> None:
        """Take a document off the agenda or, if it was woken since the claim, make it due."""

    # Memory: a cache under a byte budget

    def reserve_memory(
        self,
        document: str,
        reading: str,
        *,
        size: int,
        rank: int,
        ttl: float,
        budget: int,
        tenant: str = "",
    ) -> bool:
        """Take or renew room for a reading's memory.

        It evicts memory of a lower rank, unless that is in use (above rank 0) by another tenant who
        holds no more. It also evicts that of a tenant who would still hold at least as much, though
        rank 0 evicts only rank 0.
        """

    def put_memory(self, document: str, reading: str, blocks: Mapping[str, bytes]) -> bool:
        """Hold just these blocks, if the reservation stands and the store has space.

        One whose name is held already is not written again.
        """

    def get_memory(self, document: str, reading: str) -> dict[str, bytes]: ...

    def release_memory(self, document: str, reading: str) -> None: ...

    def memory_bytes(self) -> int:
        """The size of all stored memory."""
