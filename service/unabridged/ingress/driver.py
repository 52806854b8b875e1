"""Extracts files and advances jobs, in the background.

Any ingress takes any document from the store's agenda, under a short lease. So work that a dead
process leaves behind comes due again, and another picks it up.
"""

import asyncio
import logging
import time
from asyncio import to_thread
from enum import IntEnum

from unabridged.config.settings import Settings
from unabridged.errors import DamagedError, NoDocumentError, TemporaryError, cause_of
from unabridged.ingress import notifier as notices
from unabridged.ingress.concurrency import each
from unabridged.ingress.documents import Documents
from unabridged.ingress.extractions import Extractions
from unabridged.ingress.jobs import Jobs
from unabridged.ingress.readings import WIDTH, Readings, width_for
from unabridged.ingress.search import Search
from unabridged.schema.documents import ReadingStatus
from unabridged.sharing.threads import compute
from unabridged.state.records import DocumentRecord, ReadingRecord
from unabridged.store.base import Claim, Store
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.plan import Plan, reply_to
from unabridged.tasks.schema import DocumentRead
from unabridged_model.errors import UnabridgedError

LEASE_SECONDS = 6.0
_RETRY_SECONDS = 1.0
_MIN_IN_HAND = 64  # documents that an ingress may hold at once, however few its replicas

logger = logging.getLogger(__name__)


class Next(IntEnum):
    """When a job wants its next turn. A document gets the soonest of its jobs'."""

    FIRST = 0  # before all that wait
    IN_TURN = 1
    LATER = 2
    WHEN_WOKEN = 3


_DELAYS = {Next.FIRST: -365 * 24 * 3600.0, Next.IN_TURN: 0.0, Next.LATER: _RETRY_SECONDS}


class Driver:
    def __init__(
        self,
        store: Store,
        catalog: Catalog,
        documents: Documents,
        jobs: Jobs,
        readings: Readings,
        search: Search,
        settings: Settings,
        notifier: notices.Notifier,
    ) -> None:
        self._store = store
        self._catalog = catalog
        self._documents = documents
        self._jobs = jobs
        self._readings = readings
        self._search = search
        self._notifier = notifier
        self._turn_seconds = settings.slice_seconds
        self._extractions = Extractions(store, documents, settings)
        self.fault: str | None = None  # why it could not take work, when it last tried
        self._in_hand: set[str] = set()
        self._num_waiting = 0  # jobs that found no room for their memory
        scaling = {model.name: settings.of_model(model.name) for model in catalog}
        slices = {name: own.background_slices * own.most_replicas for name, own in scaling.items()}
        self._slots = {name: asyncio.Semaphore(count) for name, count in slices.items()}
        self._max_in_hand = max(2 * sum(slices.values()), _MIN_IN_HAND)

    async def run(self) -> None:
        """Work until cancelled."""
        swept_at = 0.0
        async with asyncio.TaskGroup() as turns:
            while True:
                notice = self._notifier.listen(notices.AGENDA)
                try:
                    if time.monotonic() - swept_at > LEASE_SECONDS:
                        swept_at = time.monotonic()
                        await to_thread(self._store.sweep)
                    room = self._max_in_hand - len(self._in_hand)
                    for claim in await to_thread(self._store.claim, room, LEASE_SECONDS):
                        if claim.document not in self._in_hand:
                            self._in_hand.add(claim.document)
                            turns.create_task(self._take_turn(claim))
                    self.fault = None
                except Exception as error:
                    self.fault = f"Background work is waiting. {cause_of(error)}"
                    logger.warning(self.fault, exc_info=not isinstance(error, TemporaryError))
                    await asyncio.sleep(_RETRY_SECONDS)
                await notices.wait(notice)

    async def _take_turn(self, claim: Claim) -> None:
        """Give a document a few slices, then send it to the back of the agenda."""
        try:
            try:
                when = await self._under_lease(claim)
            finally:
                self._in_hand.discard(claim.document)
            if when == Next.WHEN_WOKEN:
                await to_thread(self._store.settle, claim)
            else:
                await to_thread(self._store.postpone, claim.document, _DELAYS[when])
            self._notifier.notify(notices.AGENDA)
        except TemporaryError as error:  # the lease runs out, and the document comes due again
            logger.warning("Document %s is waiting. %s", claim.document, error)
        except Exception:
            logger.exception("Document %s could not be advanced.", claim.document)

    async def _under_lease(self, claim: Claim) -> Next:
        turn = asyncio.ensure_future(self._advance_document(claim.document))
        try:
            while not (await asyncio.wait([turn], timeout=LEASE_SECONDS / 3))[0]:
                await to_thread(self._store.postpone, claim.document, LEASE_SECONDS)
            return turn.result()
        finally:
            turn.cancel()

    async def _advance_document(self, id: str) -> Next:
        try:
            document = await self._documents.get(id)
            if document.status == "extracting":
                if self._extractions.is_busy:
                    return Next.LATER
                document = await self._extractions.finish(document)
            states = [job.state for job in await self._jobs.all(document)]
            running = [state for state in states if state.status == "running"]
            wishes = await each(lambda job: self._advance_job(document, job), running, WIDTH)
        except NoDocumentError:
            return Next.WHEN_WOKEN
        except DamagedError as error:
            logger.error("Document %s cannot be advanced. %s", id, error)
            return Next.WHEN_WOKEN
        return min(wishes, default=Next.WHEN_WOKEN)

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
            if job.request.is_focused:
                return await self._ask_focused(document, job.id, plan)
            return await self._advance_readings(document, job.id, plan)
        except (NoDocumentError, TemporaryError):
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("A reading of document %s failed.", document.id)
            await self._jobs.update(document, job.id, status="failed", error=cause_of(error))
            if plan:
                await self._readings.release(plan, document)
            return Next.WHEN_WOKEN

    async def _ask_focused(self, document: DocumentRecord, job: str, plan: Plan) -> Next:
        """It waits for the last of the text, to choose its passages from."""
        if document.is_complete:
            async with self._slots[plan.model.name]:
                reply = await self._search.ask_document(plan, document)
            done = {"status": "done", "progress": 1, "error": None, "result": reply}
            await self._jobs.update(document, job, **done)
        return Next.WHEN_WOKEN

    async def _advance_readings(self, document: DocumentRecord, job: str, plan: Plan) -> Next:
        records = await self._readings.records(plan, document)

        def behind() -> list[int]:
            return [number for number, mark in enumerate(records) if mark.is_behind(document)]

        async def advance(number: int) -> bool:
            async with self._slots[plan.model.name]:
                moved = await self._readings.advance(plan.model, document, plan.tasks[number])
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
                return Next.FIRST if is_awaited else Next.IN_TURN

    async def _wait_for_room(self, document: DocumentRecord) -> Next:
        """There may be thousands like it, so none asks often. An upload asks at its next append."""
        if not document.is_complete:
            return Next.WHEN_WOKEN
        self._num_waiting += 1
        try:
            await asyncio.sleep(_RETRY_SECONDS)  # in hand, which bounds how many ask each second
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
