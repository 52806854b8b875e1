"""A semaphore that tenants take turns at."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from unabridged.server.sharing.queue import FairQueue
from unabridged.server.sharing.tenant import current_tenant


class Turns:
    def __init__(self, limit: Callable[[], int]) -> None:
        """The limit may change, as replicas come and go. A third as many places are spare."""
        self._limit = limit
        self._queue: FairQueue[asyncio.Future[None]] = FairQueue(0, 0)

    @property
    def is_wanted(self) -> bool:
        """Whether any work waits for a place. Any thread may ask."""
        return self._queue.has_waiting

    @property
    def is_owed(self) -> bool:
        """Whether a tenant waits that holds none."""
        return self._queue.is_owed

    @contextlib.asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        tenant, granted = current_tenant.get(), asyncio.get_running_loop().create_future()
        self._queue.put(tenant, granted)
        self._grant()
        try:
            await granted
            yield
        finally:
            if not granted.cancel() and not granted.cancelled():
                self._queue.release(tenant)
                self._grant()

    def _grant(self) -> None:
        self._queue.limit = self._limit()
        self._queue.spare = max(self._queue.limit // 3, 1)
        for tenant, granted in self._queue.starting():
            if granted.cancelled():
                self._queue.release(tenant)
            else:
                granted.set_result(None)
