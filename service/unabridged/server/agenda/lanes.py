"""Which documents an ingress has in hand for each tenant and model, and which wait in line."""

import time
from collections import Counter
from dataclasses import dataclass

from unabridged.store.base import Claim

Lane = tuple[str, str]  # a tenant, and a model or extraction

_SECONDS_A_PLACE = 0.25
_MAX_SECONDS = 600
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class _Waiting:
    claim: Claim
    seconds: float
    until: float


class Lanes:
    """A full lane holds up only its own documents, which wait in the order that they came.

    One that waits costs only its id here. It is on lease meanwhile, and a place further back gets a
    longer lease, so that however long the line is, only a few dozen are renewed in a second.
    """

    def __init__(self, width: int, lease: float) -> None:
        self._width, self._lease = width, lease
        self._num_in_hand: Counter[Lane] = Counter()
        self._lines: dict[Lane, dict[str, _Waiting]] = {}
        self._lane_of: dict[str, Lane] = {}

    def enter(self, lane: Lane) -> bool:
        if has_room := self._num_in_hand[lane] < self._width:
            self._num_in_hand[lane] += 1
        return has_room

    def leave(self, lane: Lane) -> Claim | None:
        """Give up a place. It passes to the first in line, if there is one."""
        while line := self._lines.get(lane):
            first = next(iter(line.values()))
            self.forget(first.claim.document)
            if first.until + _GRACE_SECONDS > time.monotonic():  # or another ingress has it by now
                return first.claim
        self._num_in_hand -= Counter([lane])
        return None

    def is_full(self, lane: Lane) -> bool:
        return self._num_in_hand[lane] >= self._width

    def seconds(self, lane: Lane, document: str) -> float:
        """The lease for a document in this line."""
        line = self._lines.get(lane, {})
        if known := line.get(document):
            return known.seconds
        return min(self._lease + _SECONDS_A_PLACE * len(line), _MAX_SECONDS)

    def line_up(self, lane: Lane, claim: Claim, seconds: float) -> None:
        """One that is in the line already keeps its place."""
        if self._lane_of.get(claim.document) != lane:
            self.forget(claim.document)
        self._lane_of[claim.document] = lane
        waiting = _Waiting(claim, seconds, time.monotonic() + seconds)
        self._lines.setdefault(lane, {})[claim.document] = waiting

    def waiting(self, document: str) -> Claim | None:
        lane = self._lane_of.get(document)
        return self._lines[lane][document].claim if lane else None

    def forget(self, document: str) -> None:
        if lane := self._lane_of.pop(document, None):
            del self._lines[lane][document]
