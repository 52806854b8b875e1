"""What a piece of work cost. Replicas report it, and the ingress counts it."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

Stage = Literal["queue", "tokenise", "model", "store"]

T = TypeVar("T")


@dataclass
class Cost:
    seconds: defaultdict[Stage, float] = field(default_factory=lambda: defaultdict(float))
    batch_sizes: list[int] = field(default_factory=list)  # one for each window run
    num_tokens: int = 0
    num_rebuilds: int = 0

    @contextlib.contextmanager
    def timing(self, stage: Stage) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += time.perf_counter() - started

    def timed(self, stage: Stage, items: Iterable[T]) -> Iterator[T]:
        """Charge the making of each item to a stage."""
        iterator = iter(items)
        while True:
            with self.timing(stage):
                item = next(iterator, None)
            if item is None:
                return
            yield item
