"""This ingress's part of each limit: by the replicas that run, not those that might."""

import asyncio
import contextlib
import contextvars
import math
from collections.abc import Mapping

from unabridged.config.settings import Settings
from unabridged.server.peers import Ingresses
from unabridged.server.state.work import Replicas
from unabridged_client.errors import TemporaryError

FRESH_SECONDS = 2.0

_INGRESS = ""  # in place of a model's name


class Capacity:
    """It counts in the background, and only what is in use."""

    def __init__(
        self, replicas: Mapping[str, Replicas], ingresses: Ingresses | None, settings: Settings
    ) -> None:
        self._counted: dict[str, Replicas | Ingresses] = {
            name: own for name, own in replicas.items() if settings.of_model(name).most_replicas > 1
        }
        self._counts = {name: settings.of_model(name).fewest_replicas for name in replicas}
        if ingresses:
            self._counted[_INGRESS], self._counts[_INGRESS] = ingresses, settings.ingress_replicas
        self._counting: dict[str, asyncio.Task[None]] = {}

    def of(self, model: str, for_each_replica: int) -> int:
        """A model with no replica gets the share of one, since work is what makes one start."""
        return self.part(for_each_replica * self.running(model))

    def part(self, limit: int) -> int:
        """Ray spreads requests evenly, so the ingresses take equal parts."""
        return math.ceil(limit / self.running(_INGRESS))

    def running(self, name: str) -> int:
        if name in self._counted and name not in self._counting:
            count = asyncio.create_task(self._count(name), context=contextvars.Context())
            self._counting[name] = count
        return self._counts.get(name) or 1

    async def _count(self, name: str) -> None:
        try:
            with contextlib.suppress(TemporaryError):
                self._counts[name] = await self._counted[name].count()
        finally:
            asyncio.get_running_loop().call_later(FRESH_SECONDS, self._counting.pop, name)
