"""The service's own figures, now and over time."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import httpx
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

Series = dict[str, list[tuple[float, float]]]  # "plot/line" -> (Unix time, value)


class Gauges(httpx.Client):
    def __init__(self, url: str) -> None:
        super().__init__(base_url=url, timeout=60, trust_env=False)

    def is_ready(self) -> bool:
        with contextlib.suppress(httpx.TransportError):
            return self.get("/readyz").is_success
        return False

    def read(self, name: str, **labels: str) -> float:
        """The sum of an `unabridged_*` metric's samples that have these labels."""
        return sum(
            sample.value
            for sample in self._samples()
            if sample.name == f"unabridged_{name}" and labels.items() <= sample.labels.items()
        )

    def load(self) -> dict[str, float]:
        lines = {
            "unabridged_replicas": "replicas/{model}",
            "unabridged_open_requests": "in hand/requests for {model}",
            "unabridged_backlog_documents": "in hand/documents with background work",
        }
        totals: dict[str, float] = defaultdict(float)  # over the ingresses
        for sample in self._samples():
            if sample.name in lines:
                totals[lines[sample.name].format(**sample.labels)] += sample.value
        return totals

    def _samples(self) -> Iterator[Sample]:
        for family in text_string_to_metric_families(self.get("/metrics").raise_for_status().text):
            yield from family.samples


@contextlib.contextmanager
def watching(*sources: Callable[[], Mapping[str, float]]) -> Iterator[Series]:
    """Sample the sources every second during the block."""
    series: Series = defaultdict(list)
    is_over = threading.Event()

    def sample() -> None:
        while True:
            for source in sources:
                with contextlib.suppress(httpx.HTTPError):  # an outage leaves a gap
                    for name, value in source().items():
                        series[name].append((time.time(), value))
            if is_over.wait(1):
                return

    thread = threading.Thread(target=sample, daemon=True)
    thread.start()
    try:
        yield series
    finally:
        is_over.set()
        thread.join()


def between(series: Series, name: str, start: float, end: float) -> list[float]:
    return [value for moment, value in series[name] if start <= moment <= end]
