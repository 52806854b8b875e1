"""What the ingress asks of a model's replicas. Repeating any of it is harmless."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from unabridged.config.tracing import traceparent
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.state.cost import Cost
from unabridged.server.state.records import DocumentRecord, ReadingRecord
from unabridged_model.reading.memory import Blocks
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask
from unabridged_model.runtime.passes import Heads

BACKGROUND = math.inf
"""The urgency of jobs. A request's is its size, so a short one never waits behind a book."""

MAX_OPEN_SLICES = 64  # in one replica


@dataclass(frozen=True)
class _Owned:
    tenant: str = field(default_factory=current_tenant.get, kw_only=True)
    trace: str | None = field(default_factory=traceparent.get, kw_only=True, compare=False)


@dataclass(frozen=True)
class ShortTexts(_Owned):
    """Read texts that together fit one slice, without the store."""

    texts: Sequence[str]
    task: AnyTask
    urgency: float


@dataclass(frozen=True)
class ReadAhead:
    """What the network made of a run of windows, which a reading has yet to fold."""

    first: int  # as `Reading.num_passes` counts
    heads: Sequence[Heads]
    memory: Blocks = field(default_factory=dict)  # after the last of them


@dataclass(frozen=True)
class Slice(_Owned):
    """Advance a stored reading by a bounded number of windows, and commit it."""

    document: DocumentRecord
    task: AnyTask
    urgency: float
    ahead: ReadAhead | None = None  # to fold first
    stop: int | None = None  # where another replica's range starts


@dataclass(frozen=True)
class Range(_Owned):
    """Run the network on windows that a reading has yet to reach, and commit nothing."""

    document: DocumentRecord
    task: AnyTask
    urgency: float
    reading: AnyReading
    passes: range
    gives_memory: bool


@dataclass(frozen=True)
class Tail(_Owned):
    """Read an unfinished document from its last full window to its end, and commit nothing."""

    document: DocumentRecord
    task: AnyTask
    urgency: float


Work = ShortTexts | Slice | Range | Tail


@dataclass(frozen=True)
class Outcome:
    records: Sequence[ReadingRecord]  # one, or one for each text
    cost: Cost
    ahead: ReadAhead | None = None  # of a range, in place of a record


class Replicas(Protocol):
    """The replicas of one model."""

    async def do(self, work: Work) -> Outcome:
        """Do the work on any of them. Cancelling the call stops the work."""

    async def count(self) -> int:
        """How many are running."""
