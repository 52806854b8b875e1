"""Hands work to a model's replicas, and tries again when one fails."""

import asyncio
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial

from unabridged.server.capacity import Capacity
from unabridged.server.metrics import Metrics
from unabridged.server.notifier import Notifier
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.cost import Cost
from unabridged.server.state.work import MAX_OPEN_SLICES, Outcome, Replicas, Work
from unabridged_client.errors import ServiceError, UnabridgedError

RETRY_DELAYS = (0.1, 0.5, 2.0)  # seconds

logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self, replicas: Mapping[str, Replicas], capacity: Capacity, metrics: Metrics
    ) -> None:
        self._replicas = replicas
        self._metrics = metrics
        # With its spare places, this just fills the replicas. Ray's own queue knows no tenants.
        width = MAX_OPEN_SLICES * 3 // 4
        self._turns = {model: Turns(partial(capacity.of, model, width)) for model in replicas}
        self.paces: dict[str, float] = {}  # each model's best seconds a token
        for model in replicas:  # a counter that appears with its first count shows no increase
            metrics.charge(model, Cost())
            metrics.retries.labels(model)
        # Work that kills a replica takes its neighbours with it. So that only the guilty one keeps
        # failing, a retry waits for those ahead of it: the more urgent, then the earlier.
        self._retrying: defaultdict[str, set[tuple[float, int]]] = defaultdict(set)
        self._arrivals, self._notifier = itertools.count(), Notifier()
        self._capacity, self._num_open = capacity, Counter[str]()

    def num_idle(self, model: str) -> int:
        """The model's replicas, less the work that this ingress has in their hands."""
        return self._capacity.running(model) - self._num_open[model]

    async def do(self, model: str, work: Work) -> Outcome:
        queue, place = self._retrying[model], (work.urgency, next(self._arrivals))
        self._num_open[model] += 1
        try:
            for delay in (None, *RETRY_DELAYS):
                if delay:
                    queue.add(place)
                    self._metrics.retries.labels(model).inc()
                    await asyncio.sleep(delay)
                    while min(queue) < place:
                        await self._notifier.listen(model).wait()
                try:
                    async with self._turns[model].taken():
                        outcome = await self._replicas[model].do(work)
                except UnabridgedError:
                    raise
                except Exception as error:
                    cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
                    logger.warning("A replica of %s failed. %s", model, cause)
                    continue
                self._metrics.charge(model, outcome.cost)
                self._note_pace(model, outcome.cost)
                return outcome
        finally:
            self._num_open[model] -= 1
            queue.discard(place)
            self._notifier.notify(model)
        raise ServiceError(
            f"The model {model!r} failed {len(RETRY_DELAYS) + 1} times on this text. {cause}"
        )

    def _note_pace(self, model: str, cost: Cost) -> None:
        if len(cost.batch_sizes) >= 3:  # so most of the windows were full
            pace = cost.seconds["model"] / cost.num_tokens
            self.paces[model] = min(pace, self.paces.get(model, pace))
