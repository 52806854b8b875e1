"""Moves readings on slice by slice, under the memory budget."""

import asyncio
import contextlib
import math
from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from unabridged.config.settings import Settings
from unabridged.engine.catalog import AnyPlan
from unabridged.engine.judging import Judging
from unabridged.engine.model import Model
from unabridged.engine.plan import Plan
from unabridged.server.notifier import POLL_SECONDS
from unabridged.server.readings.dispatcher import Dispatcher
from unabridged.server.readings.forecast import Forecast
from unabridged.server.readings.ranges import Ranges
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.state.parts import fetch_parts
from unabridged.server.state.records import DocumentRecord, ReadingRecord, reading_name
from unabridged.server.state.text import StoredText
from unabridged.server.state.work import BACKGROUND, ShortTexts, Slice, Tail
from unabridged.store.base import Store
from unabridged_client.concurrency import each
from unabridged_client.errors import NoDocumentError, TemporaryError
from unabridged_model.reading.memory import stored_size
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask

WIDTH = 4  # readings of one request that move at once, and so hold memory
_BATCH_WIDTH = 16  # enough to fill a GPU's batch


def width_for(model: Model) -> int:
    is_batched = model.runtime.device == "cuda" and not model.bundle.manifest.memory
    return _BATCH_WIDTH if is_batched else WIDTH


class Rank(IntEnum):
    """Whose memory makes way for whose. Equals wait their turn, so nothing thrashes."""

    IDLE = 0  # on an unfinished document, which may hold its place for days
    JOB = 1
    REQUEST = 2


class Readings:
    def __init__(self, store: Store, dispatcher: Dispatcher, settings: Settings) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._settings = settings
        self._ranges = Ranges(dispatcher, settings)
        self._moving: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def short_size(self, plan: Plan) -> int:
        """The characters that fit one slice, even at a token a character."""
        manifest = plan.model.bundle.manifest
        return self._settings.slice_windows * (manifest.window - manifest.overlap)

    async def read_short(
        self, model: Model, tasks: Sequence[AnyTask], texts: Sequence[str], is_urgent: bool
    ) -> list[list[AnyReading]]:
        """For each text, a reading for each task."""
        urgency = sum(map(len, texts)) * len(tasks) if is_urgent else BACKGROUND
        works = [ShortTexts(texts, task, urgency) for task in tasks]
        done = await each(partial(self._dispatcher.do, model.name), works, width_for(model))
        by_text = zip(*(outcome.records for outcome in done), strict=True)
        return [[record.reading for record in records] for records in by_text]

    async def read(
        self, plan: Plan, document: DocumentRecord, *, is_urgent: bool
    ) -> list[AnyReading]:
        """Bring a request's readings to the document's present end, from wherever they are."""
        document.check_readable()
        if not document.is_complete:
            plan = replace(plan, tasks=tuple(_pinned(task, document) for task in plan.tasks))
        records = await self.records(plan, document)
        num_bytes = document.text_size * sum(1 - each.progress(document) for each in records)
        counts = (task.selection.count if task.selection else math.inf for task in plan.tasks)
        most = sum(counts) * plan.model.bundle.manifest.window
        urgency = min(num_bytes, most) if is_urgent else BACKGROUND
        deadline = self._settings.deadline if is_urgent else math.inf
        width = self._settings.of_model(plan.model.name).most_replicas
        if any(task.selection for task in plan.tasks):  # those are not split into ranges
            width = min(len(plan.tasks), WIDTH, width)
        text = StoredText(self._store, document, document.is_complete)
        forecast = Forecast(self._dispatcher, plan, text, num_bytes, most, width, deadline)

        records = await each(
            lambda pair: self._read(plan.model, document, *pair, urgency, forecast),
            zip(plan.tasks, records, strict=True),
            width_for(plan.model),
        )
        return await self.with_parts(plan, document, [record.reading for record in records])

    async def with_parts(
        self, plan: Plan, document: DocumentRecord, readings: list[AnyReading]
    ) -> list[AnyReading]:
        """The readings, with the parts that have been filed away."""

        async def fetch(pair: tuple[AnyTask, AnyReading]) -> AnyReading:
            task, reading = pair
            if not reading.num_filed:
                return reading
            parts = await self._fetch(plan.model, document, task, reading, slice(None))
            return replace(reading, parts=tuple(parts), num_filed=0)

        return await each(fetch, zip(plan.tasks, readings, strict=True), WIDTH)

    async def parts(
        self, plan: Plan, document: DocumentRecord, wanted: slice, *, may_read: bool
    ) -> tuple[list[Any], bool]:
        """Some parts of a plan's one reading, read if need be, and whether they are its last."""
        [task], [record] = plan.tasks, await self.records(plan, document)

        def count() -> int:
            return int(record.reading.num_filed + len(record.reading.parts))

        while may_read and record.is_behind(document) and count() < wanted.start + 2:
            if not (moved := await self.advance(plan.model, document, task, record)):
                break
            record = moved
        parts = await self._fetch(plan.model, document, task, record.reading, wanted)
        return parts, record.reading.is_finished and count() <= wanted.stop

    async def records(self, plan: Plan, document: DocumentRecord) -> list[ReadingRecord]:
        names = [reading_name(plan.model.fingerprint, task) for task in plan.tasks]
        rows = await to_thread(self._store.get, document.id, "readings", names)
        return [ReadingRecord.at(*pair) for pair in zip(rows, plan.tasks, strict=True)]

    async def advance(
        self,
        model: Model,
        document: DocumentRecord,
        task: AnyTask,
        record: ReadingRecord,
        urgency: float = BACKGROUND,
    ) -> ReadingRecord | None:
        """Run one slice. None means that the reading must wait for room for its memory."""
        job_rank = Rank.JOB if document.is_complete else Rank.IDLE
        rank = job_rank if urgency == BACKGROUND else Rank.REQUEST
        name = reading_name(model.fingerprint, task)
        lock = self._moving.setdefault(key := (document.id, name), asyncio.Lock())
        is_stale = lock.locked()
        async with lock:
            if is_stale:
                [row] = await to_thread(self._store.get, document.id, "readings", [name])
                record = ReadingRecord.at(row, task)
            if not await self._reserve(model, document, task, rank):
                return None
            record = await self._ranges.advance(key, model, Slice(document, task, urgency), record)
            if record.reading.is_finished or not record.reading.num_windows:
                await self._release(model, document, task)
            return record

    async def release(self, plan: AnyPlan | None, document: DocumentRecord) -> None:
        """Give up the memory of a request that has stopped. Only stored readings hold any."""
        if isinstance(plan, Judging):
            plan = plan.plan
        if not isinstance(plan, Plan):
            return
        for task in plan.tasks:
            self._ranges.drop((document.id, reading_name(plan.model.fingerprint, task)))
            await self._release(plan.model, document, task)

    async def _read(
        self,
        model: Model,
        document: DocumentRecord,
        task: AnyTask,
        record: ReadingRecord,
        urgency: float,
        forecast: Forecast,
    ) -> ReadingRecord:
        try:
            while record.is_behind(document):
                await forecast.check()
                if moved := await self.advance(model, document, task, record, urgency):
                    record = moved
                else:
                    await asyncio.sleep(POLL_SECONDS)
            if record.reading.is_finished:
                return record
            return (await self._dispatcher.do(model.name, Tail(document, task, urgency))).records[0]
        finally:
            if not record.reading.is_finished:
                self._ranges.drop((document.id, reading_name(model.fingerprint, task)))
                with contextlib.suppress(NoDocumentError, TemporaryError):
                    await asyncio.shield(self._set_aside(model, document, task, record))

    async def _fetch(
        self,
        model: Model,
        document: DocumentRecord,
        task: AnyTask,
        reading: AnyReading,
        wanted: slice,
    ) -> list[Any]:
        name = reading_name(model.fingerprint, task)
        return await to_thread(fetch_parts, self._store, document.id, name, task, reading, wanted)

    async def _set_aside(
        self, model: Model, document: DocumentRecord, task: AnyTask, record: ReadingRecord
    ) -> None:
        """A reading's memory may be of use later, if it has any and there is room."""
        if record.reading.num_windows:
            await self._reserve(model, document, task, Rank.IDLE)
        else:
            await self._release(model, document, task)

    async def _reserve(
        self, model: Model, document: DocumentRecord, task: AnyTask, rank: Rank
    ) -> bool:
        fits_a_slice = task.selection and task.selection.count <= self._settings.slice_windows
        needs_none = bool(fits_a_slice) or not task.layout(model.bundle.manifest).memory
        return needs_none or await to_thread(
            self._store.reserve_memory,
            document.id,
            reading_name(model.fingerprint, task),
            size=stored_size(model.bundle.manifest),
            rank=int(rank),
            ttl=self._settings.memory_ttl,
            budget=int(self._settings.memory_budget),
            tenant=current_tenant.get(),
        )

    async def _release(self, model: Model, document: DocumentRecord, task: AnyTask) -> None:
        if model.bundle.manifest.memory:
            name = reading_name(model.fingerprint, task)
            await to_thread(self._store.release_memory, document.id, name)


def _pinned(task: AnyTask, document: DocumentRecord) -> AnyTask:
    """More text would change which windows are best, so a choice made now has its own reading."""
    selection = task.selection and replace(task.selection, text_size=document.text_size)
    return replace(task, selection=selection)
