"""The state of the models and the store, for readiness and for gauges."""

import contextlib
from asyncio import to_thread
from collections.abc import Mapping
from dataclasses import dataclass

from prometheus_client import Metric

from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.server.metrics import Metrics
from unabridged.server.requests import Requests
from unabridged.server.state.work import Replicas
from unabridged.store.base import Store
from unabridged_client.errors import TemporaryError
from unabridged_client.schema.service import Readiness


@dataclass(frozen=True)
class Monitor:
    """It sends replicas no work, which would keep an idle model from scaling to zero."""

    store: Store
    catalog: Catalog
    replicas: Mapping[str, Replicas]
    requests: Requests
    metrics: Metrics
    settings: Settings

    async def readiness(self) -> Readiness:
        await to_thread(self.store.check)
        if await to_thread(self.store.is_full):
            raise TemporaryError("The store is full. Delete documents, or give it more room.")
        for name, replicas in self.replicas.items():
            if self.settings.of_model(name).fewest_replicas and not await replicas.count():
                raise TemporaryError(f"The model {name!r} has no replica running.")
        return Readiness(store=self.store.name, models=[x.name for x in self.catalog.models])

    def own_metrics(self) -> list[Metric]:
        for name in self.replicas:
            self.metrics.open_requests.labels(name).set(self.requests.queues[name].total)
        return list(self.metrics.registry.collect())

    async def measure(self) -> None:
        """Bring up to date the gauges that are the same in every ingress."""
        metrics = self.metrics
        for name, replicas in self.replicas.items():
            metrics.min_replicas.labels(name).set(self.settings.of_model(name).fewest_replicas)
            with contextlib.suppress(TemporaryError):
                metrics.replicas.labels(name).set(await replicas.count())
        try:
            census = await to_thread(self.store.census)
            metrics.memory_bytes.set(await to_thread(self.store.memory_bytes))
        except TemporaryError:
            metrics.store_up.set(0)
            return
        metrics.store_up.set(1)
        metrics.open_documents.set(census.num_documents)
        metrics.stored_bytes.set(census.num_bytes)
        metrics.backlog.set(census.num_on_agenda)
        metrics.memory_budget_bytes.set(self.settings.memory_budget)
