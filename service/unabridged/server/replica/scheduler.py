"""Shares one runner among a replica's open slices, window by window.

Tenants take turns, and each one's turn goes to its most urgent slice. A device runs many
slices' windows at once. On a CPU only short texts gain by that.
"""

import contextlib
import itertools
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from unabridged.server.state.cost import Cost
from unabridged_model.runtime.batch import run_by_length
from unabridged_model.runtime.passes import Output, Pass, Runner

_PATIENCE = 0.02  # seconds to wait for slices that are between two windows
_SHORT = 128  # tokens in a pass that shares a batch on a CPU
_SHORT_BATCH_TOKENS = 512  # about a window, so that it holds nothing up for longer
_FAIR_EVERY = 16  # every so many of a tenant's turns go to its longest wait, so nothing starves


class AbandonedError(Exception):
    """Nobody waits for this work any more."""


@dataclass
class _QueuedPasses:
    items: Sequence[Pass]  # they run together
    output: Future[list[Output]] = field(default_factory=Future)
    since: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        self.length = max(len(item.ids) for item in self.items)


@dataclass(eq=False)
class SliceRunner:
    """One slice's way to the runner. It is a `Runner` itself, whose `run` waits for its turn."""

    scheduler: "Scheduler"
    tenant: str
    order: tuple[float, int]
    abandoned: threading.Event
    cost: Cost
    batch_tokens: int = 0
    is_short: bool = False  # it reads short texts

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return self.scheduler.submit(self, passes).result()


class Scheduler:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._changed = threading.Condition()
        self._clients: dict[SliceRunner, _QueuedPasses | None] = {}
        self._arrivals = itertools.count()
        self._num_turns: Counter[str] = Counter()
        self._last_turn: Counter[str] = Counter()
        threading.Thread(target=self._serve, name="scheduler", daemon=True).start()

    @contextlib.contextmanager
    def runner(
        self,
        tenant: str,
        urgency: float,
        abandoned: threading.Event,
        cost: Cost,
        is_short: bool = False,
    ) -> Iterator[SliceRunner]:
        """A runner for one slice. A lower `urgency` goes first; among equals, the older slice."""
        order = urgency, next(self._arrivals)
        client = SliceRunner(
            self, tenant, order, abandoned, cost, self._runner.batch_tokens, is_short
        )
        try:
            yield client
        finally:
            with self._changed:
                self._clients.pop(client, None)
                self._changed.notify()

    def submit(self, client: SliceRunner, items: Sequence[Pass]) -> Future[list[Output]]:
        with self._changed:
            queued = self._clients[client] = _QueuedPasses(items)
            self._changed.notify()
        return queued.output

    def _serve(self) -> None:
        for number in itertools.count(1):
            with self._changed:
                self._changed.wait_for(lambda: any(self._clients.values()))
                self._changed.wait_for(self._is_ready, _PATIENCE)
                batch = self._take_batch()
            for tenant in dict.fromkeys(client.tenant for client, _ in batch):
                self._num_turns[tenant] += 1
                self._last_turn[tenant] = number
            if batch:
                self._run(batch)
            del batch  # an idle replica holds no memory

    def _is_ready(self) -> bool:
        """A device that has a full batch works on while the other slices fold and tokenise."""
        waiting = list(filter(None, self._clients.values()))
        num_tokens = sum(each.length * len(each.items) for each in waiting)
        return len(waiting) == len(self._clients) or 0 < self._runner.batch_tokens <= num_tokens

    def _in_order(self) -> list[tuple[SliceRunner, _QueuedPasses]]:
        """The first of each tenant, from the one served longest ago; then the second of each."""
        lines: defaultdict[str, list[tuple[SliceRunner, _QueuedPasses]]] = defaultdict(list)
        for client, queued in self._clients.items():
            if queued:
                lines[client.tenant].append((client, queued))
        for tenant, line in lines.items():
            is_fair = (self._num_turns[tenant] + 1) % _FAIR_EVERY == 0
            line.sort(key=(lambda pair: (pair[1].since, 0)) if is_fair else lambda x: x[0].order)
        tenants = sorted(lines, key=self._last_turn.__getitem__)
        rows = itertools.zip_longest(*(lines[tenant] for tenant in tenants))
        return [pair for row in rows for pair in row if pair]

    def _take_batch(self) -> list[tuple[SliceRunner, _QueuedPasses]]:
        batch: list[tuple[SliceRunner, _QueuedPasses]] = []
        longest, count, room = 0, 0, math.inf
        for client, queued in self._in_order():
            length, own_room = max(longest, queued.length), min(room, self._room(client, queued))
            if client.abandoned.is_set():
                queued.output.set_exception(AbandonedError())
            elif not batch or length * (count + len(queued.items)) <= own_room:
                batch.append((client, queued))
                longest, count, room = length, count + len(queued.items), own_room
            else:
                continue
            self._clients[client] = None
        return batch

    def _room(self, client: SliceRunner, queued: _QueuedPasses) -> int:
        """The most tokens in a batch that these passes share."""
        is_short = client.is_short and queued.length <= _SHORT
        return self._runner.batch_tokens or _SHORT_BATCH_TOKENS * is_short

    def _run(self, batch: list[tuple[SliceRunner, _QueuedPasses]]) -> None:
        started, items = time.perf_counter(), [x for _, queued in batch for x in queued.items]
        try:
            is_one_run = len(batch) == 1 or self._runner.batch_tokens
            outputs = iter(
                self._runner.run(items) if is_one_run else run_by_length(self._runner, items)
            )
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].output.set_exception(error)
            else:  # only the pass at fault should fail
                for pair in batch:
                    self._run([pair])
            return
        share = (time.perf_counter() - started) / len(items)
        for client, queued in batch:
            client.cost.seconds["queue"] += started - queued.since
            client.cost.seconds["model"] += share * len(queued.items)
            client.cost.batch_sizes += [len(items)] * len(queued.items)
            client.cost.num_tokens += sum(len(item.ids) for item in queued.items)
            queued.output.set_result([next(outputs) for _ in queued.items])
