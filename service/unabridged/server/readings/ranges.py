"""One reading on several replicas: while its slices go on, idle ones read the ranges after.

They only run the network. The reading folds their outputs in order when it gets there, so its
result cannot depend on the split, and a range that is lost is simply read in the usual way.
"""

import asyncio
import math
from dataclasses import dataclass, replace

from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.readings.dispatcher import Dispatcher
from unabridged.server.state.records import ReadingRecord
from unabridged.server.state.work import BACKGROUND, Outcome, Range, ReadAhead, Slice
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.window_reader import in_hand

_FEWEST = 3  # windows that are worth a range
_REPLAYS = 16  # with memory, a range is up to this many times as long as its replay
_BYTES_A_TOKEN = 4.5  # until the reading has shown its own
_GPU_RANGES = 4  # for each replica. With memory, only separate ranges can share a batch.
_KEPT_SECONDS = 60  # after the last slice, in case the reading has moved to another ingress

Key = tuple[str, str]  # a document's id and a reading's name


@dataclass
class _Round:
    """Ranges that follow one another, each on its way."""

    first: int
    size: int
    urgency: float
    ranges: list[asyncio.Task[Outcome]]

    def read_ahead(self) -> ReadAhead:
        """Their outputs, as far as those have no gap."""
        whole = ReadAhead(self.first, [])
        for each in self.ranges:
            if each.cancelled() or each.exception() or not (ahead := each.result().ahead):
                break
            whole = ReadAhead(self.first, [*whole.heads, *ahead.heads], ahead.memory)
            if len(ahead.heads) < self.size:
                break
        return whole


class Ranges:
    def __init__(self, dispatcher: Dispatcher, settings: Settings) -> None:
        self._dispatcher = dispatcher
        self._settings = settings
        self._rounds: dict[Key, _Round] = {}
        self._timers: dict[Key, asyncio.TimerHandle] = {}

    async def advance(
        self, key: Key, model: Model, work: Slice, record: ReadingRecord
    ) -> ReadingRecord:
        """Run a slice from about where `record` is, unless it must wait a while for a range."""
        if timer := self._timers.pop(key, None):
            timer.cancel()
        try:
            if ready := await self._prepared(key, model, work, record.reading):
                [record] = (await self._dispatcher.do(model.name, ready)).records
            return record
        finally:
            if record.reading.is_finished:
                self.drop(key)
            elif key in self._rounds:
                loop = asyncio.get_running_loop()
                self._timers[key] = loop.call_later(_KEPT_SECONDS, self.drop, key)

    def drop(self, key: Key) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()
        if dropped := self._rounds.pop(key, None):
            for each in dropped.ranges:
                each.cancel()

    async def _prepared(
        self, key: Key, model: Model, work: Slice, reading: AnyReading
    ) -> Slice | None:
        if under_way := self._rounds.get(key):
            is_too_slow = work.urgency < under_way.urgency == BACKGROUND
            if under_way.first < reading.num_passes or is_too_slow:
                self.drop(key)
            elif under_way.first > reading.num_passes:
                return replace(work, stop=under_way.first)
            else:
                seconds = self._settings.slice_seconds
                if (await asyncio.wait(under_way.ranges, timeout=seconds))[1]:
                    return None
                work = replace(work, ahead=under_way.read_ahead())
                self.drop(key)
        if begun := self._begin(model, work, reading):
            self._rounds[key] = begun
        await asyncio.sleep(0)  # so that the ranges count as work in hand
        return replace(work, stop=begun.first if begun else None)

    def _begin(self, model: Model, work: Slice, reading: AnyReading) -> _Round | None:
        """Share out what is left, or the next stretch of it, if that pays."""
        _, cursor, choice = in_hand(work.task, reading)
        if work.task.selection or choice:
            return None
        layout = work.task.layout(model.manifest)
        if layout.num_pinned:  # a decoder's replay is as long as most documents
            return None
        width = self._dispatcher.num_idle(model.name)
        if layout.memory and model.runtime.device == "cuda":
            width *= _GPU_RANGES
        done = cursor.marks[-1].byte
        each = done / cursor.num_windows if done else layout.step * _BYTES_A_TOKEN
        num_known, replay = len(work.ahead.heads) if work.ahead else 0, layout.num_replay_windows
        left = (work.document.text_size - done) / each - num_known - replay
        width = min(width, int(left // max(replay, _FEWEST)))
        if width < 2:
            return None
        size = min(math.ceil(left / width), max(self._settings.slice_windows, _REPLAYS * replay))
        first = reading.num_passes + num_known + replay + size  # its own share has no replay
        starts = range(first, first + (width - 1) * size, size)
        ranges = [
            Range(work.document, work.task, work.urgency, reading, passes, start == starts[-1])
            for start in starts
            for passes in [range(start, start + size)]
        ]
        tasks = [asyncio.create_task(self._dispatcher.do(model.name, x)) for x in ranges]
        for task in tasks:  # the reading meets a range's error itself, when it gets there
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return _Round(first, size, work.urgency, tasks)
