"""How much of each model this ingress may use: by the replicas that run, not those that might."""

import asyncio
import contextlib
import contextvars
import math
from collections.abc import Mapping

from unabridged.config.settings import Settings
from unabridged.errors import TemporaryError
from unabridged.state.work import Replicas

FRESH_SECONDS = 2.0


class Capacity:
    """It counts in the background, and only a model that is in use."""

    def __init__(self, replicas: Mapping[str, Replicas], settings: Settings) -> None:
        self._replicas = replicas
        self._counts = {name: settings.of_model(name).fewest_replicas for name in replicas}
        self._counting: dict[str, asyncio.Task[None]] = {}

    def of(self, model: str, for_each_replica: int) -> int:
        """A model with no replica gets the share of one, since work is what makes one start."""
        if model in self._replicas and model not in self._counting:
            count = asyncio.create_task(self._count(model), context=contextvars.Context())
            self._counting[model] = count
        return math.ceil(for_each_replica * (self._counts.get(model) or 1))

    async def _count(self, model: str) -> None:
        try:
            with contextlib.suppress(TemporaryError):
                self._counts[model] = await self._replicas[model].count()
        finally:
            asyncio.get_running_loop().call_later(FRESH_SECONDS, self._counting.pop, model)
