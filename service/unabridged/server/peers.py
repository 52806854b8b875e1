"""What the ingress replicas of one service tell each other. All that matters is in the store."""

import asyncio
import contextlib
from asyncio import to_thread
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from prometheus_client import Metric

from unabridged.server.documents.documents import new_id
from unabridged.server.notifier import AGENDA, Notifier
from unabridged.store.base import Store
from unabridged.store.record import digest
from unabridged_client.errors import StoreFullError, TemporaryError

_PAUSE_SECONDS = 0.05  # in which further notices gather
_LEASE_SECONDS = 10


@dataclass(frozen=True)
class Notices:
    sender: str
    topics: frozenset[str]


class Scrape:
    pass


class Ingresses(Protocol):
    """All of them, this one included. Either method may raise `TemporaryError`."""

    async def count(self) -> int:
        """How many are running."""

    async def ask(self, message: Notices | Scrape) -> list[Any]:
        """What `Peers.answer` returns in each."""


class Peers:
    def __init__(
        self,
        ingresses: Ingresses | None,
        store: Store,
        notifier: Notifier,
        own_metrics: Callable[[], list[Metric]],
    ) -> None:
        """`ingresses` is None if there is only one."""
        self._ingresses = ingresses
        self._store = store
        self._notifier = notifier
        self._own_metrics = own_metrics
        self._name = new_id()[:8]
        self._untold: set[str] = set()
        self._has_news, self._is_hearing = asyncio.Event(), False
        notifier.watchers.append(self.tell)

    def tell(self, topic: str) -> None:
        """Give the others a notice. New work is left to the ingress that made it."""
        if self._ingresses and topic != AGENDA and not self._is_hearing:
            self._untold.add(topic)
            self._has_news.set()

    async def run(self) -> None:
        """Pass notices on until cancelled. One that is lost is made up for by the next look."""
        while await self._has_news.wait() and self._ingresses:
            notices = Notices(self._name, frozenset(self._untold))
            self._untold.clear()
            self._has_news.clear()
            with contextlib.suppress(TemporaryError):
                await self._ingresses.ask(notices)
            await asyncio.sleep(_PAUSE_SECONDS)

    def answer(self, message: Notices | Scrape) -> tuple[str, list[Metric]] | None:
        if isinstance(message, Scrape):
            return self._name, self._own_metrics()
        if message.sender != self._name:
            self._is_hearing = True
            try:
                self._notifier.notify(*message.topics)
            finally:
                self._is_hearing = False
        return None

    async def metrics(self) -> dict[str, list[Metric]]:
        """Those of each that answers, by its name. One that is alone needs no name."""
        if not self._ingresses:
            return {"": self._own_metrics()}
        answers = []
        with contextlib.suppress(TemporaryError):
            answers = await self._ingresses.ask(Scrape())
        return dict(answers) | {self._name: self._own_metrics()}

    @contextlib.asynccontextmanager
    async def lease(self, work: str) -> AsyncIterator[bool]:
        """Whether no other has this work in hand. It only saves doing the work twice."""
        own = holder = f"lease-{new_id()}"
        if self._ingresses:
            with contextlib.suppress(StoreFullError):
                holder = await to_thread(
                    self._store.create, own, b"", _LEASE_SECONDS, tenant=None, alias=digest(work)
                )
        try:
            yield holder == own
        finally:
            if self._ingresses and holder == own:
                await to_thread(self._store.delete, own)
