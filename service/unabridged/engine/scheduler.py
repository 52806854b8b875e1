"""Shares one runner among a replica's open slices, window by window, the most urgent first."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from unabridged.engine.cost import Cost
from unabridged_model.reading.passes import Output, Pass, Runner

_PATIENCE = 0.02  # seconds to wait for slices that are between two windows
_FAIR_EVERY = 16  # every so many batches, the longest wait goes first, so that nothing starves


class AbandonedError(Exception):
    """Nobody waits for this work any more."""


@dataclass
class _Ticket:
    item: Pass
    output: Future[Output] = field(default_factory=Future)
    since: float = field(default_factory=time.perf_counter)


@dataclass(eq=False)
class Lane:
    """One slice's way to the runner. It is a `Runner` itself, whose `run` waits for its turn."""

    scheduler: "Scheduler"
    order: tuple[float, int]
    abandoned: threading.Event
    cost: Cost
    batch_tokens: int = 0

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return [self.scheduler.submit(self, item).result() for item in passes]


class Scheduler:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._changed = threading.Condition()
        self._lanes: dict[Lane, _Ticket | None] = {}
        self._arrivals = itertools.count()
        threading.Thread(target=self._serve, name="scheduler", daemon=True).start()

    @contextlib.contextmanager
    def lane(self, urgency: float, abandoned: threading.Event, cost: Cost) -> Iterator[Lane]:
        """A runner for one slice. A lower `urgency` goes first; among equals, the older slice."""
        lane = Lane(self, (urgency, next(self._arrivals)), abandoned, cost)
        try:
            yield lane
        finally:
            with self._changed:
                self._lanes.pop(lane, None)
                self._changed.notify()

    def submit(self, lane: Lane, item: Pass) -> Future[Output]:
        with self._changed:
            ticket = self._lanes[lane] = _Ticket(item)
            self._changed.notify()
        return ticket.output

    def _serve(self) -> None:
        for number in itertools.count(1):
            with self._changed:
                self._changed.wait_for(lambda: any(self._lanes.values()))
                self._changed.wait_for(lambda: all(self._lanes.values()), _PATIENCE)
                batch = self._take_batch(is_fair=number % _FAIR_EVERY == 0)
            if batch:
                self._run(batch)
            del batch  # an idle replica holds no memory

    def _take_batch(self, is_fair: bool) -> list[tuple[Lane, _Ticket]]:
        waiting = [(lane, ticket) for lane, ticket in self._lanes.items() if ticket]
        waiting.sort(key=lambda pair: (pair[1].since, 0) if is_fair else pair[0].order)
        batch: list[tuple[Lane, _Ticket]] = []
        longest = 0
        for lane, ticket in waiting:
            length = max(longest, len(ticket.item.ids))
            if lane.abandoned.is_set():
                ticket.output.set_exception(AbandonedError())
            elif not batch or length * (len(batch) + 1) <= self._runner.batch_tokens:
                batch.append((lane, ticket))
                longest = length
            else:
                continue
            self._lanes[lane] = None
        return batch

    def _run(self, batch: list[tuple[Lane, _Ticket]]) -> None:
        started = time.perf_counter()
        try:
            outputs = self._runner.run([ticket.item for _, ticket in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].output.set_exception(error)
            else:  # only the pass at fault should fail
                for pair in batch:
                    self._run([pair])
            return
        share = (time.perf_counter() - started) / len(batch)
        for (lane, ticket), output in zip(batch, outputs, strict=True):
            lane.cost.seconds["queue"] += started - ticket.since
            lane.cost.seconds["model"] += share
            lane.cost.batch_sizes.append(len(batch))
            lane.cost.num_tokens += len(ticket.item.ids)
            ticket.output.set_result(output)
