"""Which replica has each piece of work that this process is waiting for."""

import contextlib
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ray.serve.request_router import PendingRequest, RunningReplica


@dataclass(frozen=True)
class _Choice:
    request: PendingRequest
    first: RunningReplica

    @property
    def replica(self) -> RunningReplica:
        """Ray grants another if the first is full, or if a later request found one sooner."""
        granted = self.request.future
        replica: RunningReplica = self.first
        if granted.done() and not granted.cancelled():
            replica = granted.result()
        return replica


_choices: dict[int, _Choice | None] = {}  # by the work's id


@contextlib.contextmanager
def awaited(work: object) -> Iterator[None]:
    _choices[id(work)] = None
    try:
        yield
    finally:
        del _choices[id(work)]


def idlest_first(request: PendingRequest, replicas: list[RunningReplica]) -> list[RunningReplica]:
    """The first counts as having the request's work at once, so work sent together spreads."""
    own = id(request.args[0])
    loads = Counter(x.replica.replica_id for key, x in _choices.items() if x and key != own)
    ranked = sorted(replicas, key=lambda each: (loads[each.replica_id], random.random()))
    if own in _choices:
        _choices[own] = _Choice(request, ranked[0])
    return ranked
