"""What the agenda knows of the work that it hands out."""

from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

RETRY_SECONDS = 1.0


class Next(IntEnum):
    """When some work wants its next turn. A document gets the soonest of its jobs'."""

    AT_ONCE = 0  # before all that wait
    IN_TURN = 1
    LATER = 2
    WHEN_WOKEN = 3


@dataclass(frozen=True)
class Turn:
    """A stretch of work in one lane, such as a few slices of a document on one model."""

    take: Callable[[], Coroutine[Any, Any, Next]]
    about: object = None  # changes if there is new work


@dataclass(frozen=True)
class Due:
    """What there is to do for a document or a review."""

    tenant: str
    ttl: float
    turns: Mapping[str, Turn]  # by model, or by kind of work
