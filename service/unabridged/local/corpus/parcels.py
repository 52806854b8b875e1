"""A corpus as parcels for workers that may die. Each item gets one outcome, whatever is lost."""

import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from unabridged.files.limits import Limits
from unabridged.files.loading import check_size
from unabridged.local.corpus.inputs import Item
from unabridged.local.corpus.locations import cause_of
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Reply
from unabridged_client.sources import opened

Outcomes = list[tuple[Item, Reply | str]]

MAX_ITEMS = 64
_MAX_SIZE = 2**16  # bytes or characters: some seconds of a model's work
_DOUBT = 2  # losses after which a parcel travels alone, to see whether it is their cause

KILLS = "The worker that was reading this stopped, each time. It may have run out of memory."


@dataclass(frozen=True)
class Parcel:
    items: Sequence[Item]
    sources: Sequence[str | bytes | InputError]
    losses: int = 0


def packed(items: Iterable[Item], most: int, limits: Limits) -> Iterator[Parcel]:
    """Files travel as bytes, so a worker needs neither the file system nor its keys."""
    own, sources, size = [], [], 0
    for item in items:
        own.append(item)
        sources.append(source := _content(item, limits))
        size += 0 if isinstance(source, InputError) else len(source)
        if len(own) >= most or size >= _MAX_SIZE:
            yield Parcel(own, sources)
            own, sources, size = [], [], 0
    if own:
        yield Parcel(own, sources)


def _content(item: Item, limits: Limits) -> str | bytes | InputError:
    try:
        if isinstance(source := item.source(), str):
            return source
        with opened(source) as file:
            check_size(file.seek(0, io.SEEK_END), limits)
            file.seek(0)
            return file.read()
    except InputError as error:
        return InputError(str(error))  # without the frames
    except OSError as error:
        return InputError(f"Cannot read the file: {cause_of(error)}.")


@dataclass
class Dispatch:
    """At most `window` parcels are out at once. Each is kept until its outcomes are back."""

    fresh: Iterator[Parcel]
    window: int
    _waiting: deque[Parcel] = field(default_factory=deque)
    _out: dict[int, Parcel] = field(default_factory=dict)
    _tickets: Iterator[int] = field(default_factory=count)

    def has_more(self) -> bool:
        """Whether any is yet to be sent."""
        if not self._waiting and (parcel := next(self.fresh, None)):
            self._waiting.append(parcel)
        return bool(self._waiting)

    def to_send(self) -> Iterator[tuple[int, Parcel]]:
        while len(self._out) < self.window and self.has_more():
            together = [*self._out.values(), self._waiting[0]]
            if self._out and any(each.losses >= _DOUBT for each in together):
                return
            self._out[ticket := next(self._tickets)] = self._waiting.popleft()
            yield ticket, self._out[ticket]

    def received(self, ticket: int, outcomes: Sequence[Reply | str]) -> Outcomes:
        parcel = self._out.pop(ticket, None)
        return list(zip(parcel.items, outcomes, strict=True)) if parcel else []

    def lost(self) -> Outcomes:
        """All that is out goes again, but for an item that has twice ended a worker by itself."""
        failed: Outcomes = []
        while self._out:
            _, parcel = self._out.popitem()
            if parcel.losses < _DOUBT + (len(parcel.items) == 1):
                self._waiting.appendleft(Parcel(parcel.items, parcel.sources, parcel.losses + 1))
            elif parcel.items[1:]:
                pairs = reversed(list(zip(parcel.items, parcel.sources, strict=True)))
                self._waiting.extendleft(Parcel([x], [source], _DOUBT) for x, source in pairs)
            else:
                failed.append((parcel.items[0], KILLS))
        return failed
