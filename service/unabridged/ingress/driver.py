"""Extracts files and advances jobs, a turn at a time."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any

from unabridged.config.settings import Settings
from unabridged.errors import NoDocumentError, TemporaryError, cause_of
from unabridged.ingress.capacity import Capacity
from unabridged.ingress.concurrency import each
from unabridged.ingress.documents import Documents
from unabridged.ingress.extractions import Extractions
from unabridged.ingress.jobs import Jobs
from unabridged.ingress.readings import WIDTH, Readings, width_for
from unabridged.ingress.search import Search
from unabridged.ingress.sentences import SentenceScoring
from unabridged.schema.documents import ReadingStatus
from unabridged.sharing.threads import compute
from unabridged.sharing.turns import Turns
from unabridged.state.records import DocumentRecord, ReadingRecord
from unabridged.store.base import Store
from unabridged.tasks.catalog import AnyPlan, Catalog
from unabridged.tasks.plan import Plan, reply_to
from unabridged.tasks.schema import DocumentRead
from unabridged.tasks.sentences import SentencePlan
from unabridged.tasks.tag import WORDINGS
from unabridged_model.errors import UnabridgedError

RETRY_SECONDS = 1.0

_EXTRACTION = ""  # in place of a model's name

logger = logging.getLogger(__name__)


class Next(IntEnum):
    """When a job wants its next turn. A document gets the soonest of its jobs'."""

    AT_ONCE = 0  # before all that wait
    IN_TURN = 1
    LATER = 2
    WHEN_WOKEN = 3


@dataclass(frozen=True)
class Turn:
    """A few slices of a document's work on one model."""

    take: Callable[[], Coroutine[Any, Any, Next]]
    about: object = None  # changes if there is new work


class Driver:
    def __init__(
        self,
        store: Store,
        catalog: Catalog,
        documents: Documents,
        jobs: Jobs,
        readings: Readings,
        search: Search,
        sentences: SentenceScoring,
        settings: Settings,
        capacity: Capacity,
    ) -> None:
        self._catalog = catalog
        self._documents = documents
        self._jobs = jobs
        self._readings = readings
        self._search = search
        self._sentences = sentences
        self._turn_seconds = settings.slice_seconds
        self._extractions = Extractions(store, documents, settings)
        self._num_waiting = 0  # jobs that found no room for their memory
        names = [WORDINGS, *(model.name for model in catalog.models)]
        own = {name: settings.of_model(name) for name in names}
        self.most_slices = max(x.background_slices * x.most_replicas for x in own.values())
        self._slots = {
            name: Turns(partial(capacity.of, name, x.background_slices)) for name, x in own.items()
        }

    async def turns(self, document: DocumentRecord) -> dict[str, Turn]:
        """What there is to do for a document, by model."""
        if document.status == "extracting":
            return {_EXTRACTION: Turn(partial(self._extract, document))}
        if document.status == "uploading" and not document.text_size:
            return {}
        running: defaultdict[str, list[ReadingStatus]] = defaultdict(list)
        for job in await self._jobs.all(document):
            if job.state.status == "running":
                running[str(job.state.request.model)].append(job.state)
        return {
            model: Turn(
                partial(self._advance_jobs, document, jobs),
                (document.version, [job.id for job in jobs]),
            )
            for model, jobs in running.items()
        }

    async def _extract(self, document: DocumentRecord) -> Next:
        await self._extractions.finish(document)
        return Next.IN_TURN

    async def _advance_jobs(self, document: DocumentRecord, jobs: list[ReadingStatus]) -> Next:
        return min(await each(partial(self._advance_job, document), jobs, WIDTH))

    async def _advance_job(self, document: DocumentRecord, job: ReadingStatus) -> Next:
        if job.request.model not in self._slots:  # during an update, another ingress may have it
            cause = f"Waiting for the model {job.request.model!r}, which is not served at present."
            await self._jobs.update(document, job.id, error=cause)
            return Next.LATER
        plan = None
        try:
            plan = self._catalog.plan(job.request)
            if document.status != "uploading":
                document.check_readable()
            if isinstance(plan, SentencePlan) or job.request.is_focused:
                return await self._ask_at_once(document, job.id, plan)
            return await self._advance_readings(document, job.id, plan)
        except (NoDocumentError, TemporaryError):
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("A reading of document %s failed.", document.id)
            await self._jobs.update(document, job.id, status="failed", error=cause_of(error))
            if isinstance(plan, Plan):
                await self._readings.release(plan, document)
            return Next.WHEN_WOKEN

    async def _ask_at_once(self, document: DocumentRecord, job: str, plan: AnyPlan) -> Next:
        """It waits for the last of the text, to choose its passages or sentences from."""
        if document.is_complete:
            async with self._slots[plan.model.name].taken():
                reply = await (
                    self._search.ask_document(plan, document)
                    if isinstance(plan, Plan)
                    else self._sentences.of_document(plan, document, is_urgent=False)
                )
            done = {"status": "done", "progress": 1, "error": None, "result": reply}
            await self._jobs.update(document, job, **done)
        return Next.WHEN_WOKEN

    async def _advance_readings(self, document: DocumentRecord, job: str, plan: Plan) -> Next:
        records = await self._readings.records(plan, document)

        def behind() -> list[int]:
            return [number for number, mark in enumerate(records) if mark.is_behind(document)]

        async def advance(number: int) -> bool:
            async with self._slots[plan.model.name].taken():
                task, record = plan.tasks[number], records[number]
                moved = await self._readings.advance(plan.model, document, task, record)
            if moved:
                records[number] = moved
            return moved is not None

        width, ends_at = width_for(plan.model), time.monotonic() + self._turn_seconds
        while True:
            # The furthest first: they hold memory already, and will be the first to give it back.
            waiting = sorted(behind(), key=lambda number: -records[number].reading.num_windows)
            has_moved = any(await each(advance, waiting[:width], width))
            if not has_moved:  # theirs was taken, and the room may be held by the rest
                begun = [n for n in waiting[width:] if records[n].reading.num_windows]
                has_moved = any(await each(advance, begun, width))
            if has_moved and document.is_complete:  # or it could expire while it is being read
                await self._documents.touch(document)
            if not await self._publish(document, job, plan, records) or not behind():
                return Next.WHEN_WOKEN
            if not has_moved:
                return await self._wait_for_room(document)
            if time.monotonic() > ends_at:  # while others wait for its memory, it should hurry
                is_awaited = self._num_waiting and plan.model.bundle.manifest.memory
                return Next.AT_ONCE if is_awaited else Next.IN_TURN

    async def _wait_for_room(self, document: DocumentRecord) -> Next:
        """There may be thousands like it, so none asks often. An upload asks at its next append."""
        if not document.is_complete:
            return Next.WHEN_WOKEN
        self._num_waiting += 1
        try:
            await self._documents.keep(document, 5 * RETRY_SECONDS)
            await asyncio.sleep(RETRY_SECONDS)  # in hand, which bounds how many ask each second
        finally:
            self._num_waiting -= 1
        return Next.IN_TURN

    async def _publish(
        self, document: DocumentRecord, job: str, plan: Plan, records: list[ReadingRecord]
    ) -> bool:
        """Store the result so far, and say whether the job goes on."""
        readings = [record.reading for record in records]
        if not any(reading.num_windows for reading in readings):
            return True
        is_done = all(reading.is_finished for reading in readings)
        if is_done:  # until then only the latest, or the job's record would grow with each slice
            readings = await self._readings.with_parts(plan, document, readings)
            await self._readings.release(plan, document)  # a crash may have left some behind
        if is_done and not document.is_complete:  # a request got there first, with a newer record
            document = await self._documents.get(document.id)
        about = DocumentRead(id=document.id, complete=document.is_complete)
        state = await self._jobs.update(
            document,
            job,
            status="done" if is_done else "running",
            progress=sum(record.progress(document) for record in records) / len(records),
            error=None,
            result=await compute(readings, reply_to, plan, readings, about, document.warnings),
        )
        if state.status == "cancelled":
            await self._readings.release(plan, document)
        return state.status == "running"
