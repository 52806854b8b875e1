"""Prompt notice of changes made in an ingress. Those made elsewhere are found by polling."""

import asyncio
import contextlib
from collections.abc import Callable
from weakref import WeakValueDictionary

AGENDA, COLLECTIONS = "agenda", "collections"  # the topics that are not ids

POLL_SECONDS = 0.25


class Notifier:
    def __init__(self) -> None:
        self._events: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.watchers: list[Callable[[str], None]] = []  # each is told of every notice

    def listen(self, topic: str) -> asyncio.Event:
        """An event that the next notice sets. Take it before looking, so that none is missed."""
        return self._events.setdefault(topic, asyncio.Event())

    def notify(self, *topics: str) -> None:
        self.wake(*topics)
        for topic in topics:
            for watcher in self.watchers:
                watcher(topic)

    def wake(self, *topics: str) -> None:
        """Only those who listen."""
        for topic in topics:
            if event := self._events.pop(topic, None):
                event.set()


async def wait(event: asyncio.Event, seconds: float = POLL_SECONDS) -> None:
    """Wait for a notice, or until it is time to poll."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
