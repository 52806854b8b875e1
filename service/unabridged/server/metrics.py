"""Prometheus metrics. Replicas send their costs back with their work, so one scrape covers all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest

from unabridged.server.state.cost import Cost

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)


@dataclass(frozen=True)
class _Collected:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()  # what this ingress counts
        self._common = CollectorRegistry()  # what every ingress finds alike
        self.requests = self._counter("requests", "HTTP requests.", "method", "route", "status")
        self.request_seconds = self._histogram(
            "request_seconds", "Time to answer a request.", "route", _SECONDS
        )
        self.windows = self._counter("windows", "Windows run, replays included.", "model")
        self.tokens = self._counter("tokens", "Tokens in the windows run.", "model")
        self.stage_seconds = self._counter("stage_seconds", "Time in replicas.", "model", "stage")
        self.batch_size = self._histogram(
            "batch_size", "Size of each window's batch.", "model", (1, 2, 4, 8, 16, 32)
        )
        self.rebuilds = self._counter("memory_rebuilds", "Memories rebuilt by replay.", "model")
        self.retries = self._counter("retries", "Slices tried again after a failure.", "model")

        self.replicas = self._gauge("replicas", "Replicas running.", "model")
        self.min_replicas = self._gauge("min_replicas", "Replicas that should run.", "model")
        self.open_requests = Gauge(
            "unabridged_open_requests", "Requests in hand.", ["model"], registry=self.registry
        )
        self.store_up = self._gauge("store_up", "1 if the store answers.")
        self.backlog = self._gauge("backlog_documents", "Documents with background work.")
        self.open_documents = self._gauge("open_documents", "Documents in the store.")
        self.stored_bytes = self._gauge("stored_bytes", "Size of the documents in the store.")
        self.memory_bytes = self._gauge("memory_bytes", "Segment memory in the store.")
        self.memory_budget_bytes = self._gauge("memory_budget_bytes", "The cap on that memory.")

    def charge(self, model: str, cost: Cost) -> None:
        self.windows.labels(model).inc(len(cost.batch_sizes))
        self.tokens.labels(model).inc(cost.num_tokens)
        self.rebuilds.labels(model).inc(cost.num_rebuilds)
        for stage, seconds in cost.seconds.items():
            self.stage_seconds.labels(model, stage).inc(seconds)
        for size in cost.batch_sizes:
            self.batch_size.labels(model).observe(size)

    def text(self, counted: Mapping[str, Sequence[Metric]]) -> bytes:
        """Each ingress keeps its own series, since a sum would fall when one of them ends."""
        families: dict[str, Metric] = {}
        for ingress, metrics in sorted(counted.items()):
            label = {"ingress": ingress} if ingress else {}
            for x in metrics:
                family = families.setdefault(x.name, Metric(x.name, x.documentation, x.type))
                family.samples += [each._replace(labels=each.labels | label) for each in x.samples]
        return generate_latest(_Collected([*families.values(), *self._common.collect()]))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"unabridged_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"unabridged_{name}", meaning, labels, registry=self._common)

    def _histogram(
        self, name: str, meaning: str, label: str, buckets: tuple[float, ...]
    ) -> Histogram:
        name = f"unabridged_{name}"
        return Histogram(name, meaning, [label], buckets=buckets, registry=self.registry)
