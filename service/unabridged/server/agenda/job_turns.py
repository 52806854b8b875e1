"""Advances jobs, a turn at a time."""

import asyncio
import logging
import time
from collections import defaultdict
from functools import partial

from unabridged.config.settings import Settings
from unabridged.engine.catalog import AnyPlan, Catalog
from unabridged.engine.programs import answer
from unabridged.server.agenda.round import Round
from unabridged.server.agenda.turns import RETRY_SECONDS, Next, Turn
from unabridged.server.capacity import Capacity
from unabridged.server.host import ServerHost
from unabridged.server.readings.jobs import Jobs
from unabridged.server.readings.readings import WIDTH
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.records import DocumentRecord
from unabridged_client.concurrency import each
from unabridged_client.errors import NoDocumentError, TemporaryError, UnabridgedError, cause_of
from unabridged_client.schema.documents import ReadingStatus
from unabridged_client.schema.tag import WORDINGS
from unabridged_client.schema.tasks import LaterOptions

logger = logging.getLogger(__name__)


class JobTurns:
    def __init__(
        self, catalog: Catalog, jobs: Jobs, host: ServerHost, capacity: Capacity, settings: Settings
    ) -> None:
        self._catalog = catalog
        self._jobs = jobs
        self._host = host
        self._turn_seconds = settings.slice_seconds
        self._num_waiting = 0  # jobs that found no room for their memory
        names = [WORDINGS, *(model.name for model in catalog.models)]
        own = {name: settings.of_model(name) for name in names}
        self.most_slices = max(x.background_slices * x.most_replicas for x in own.values())
        self._slots = {
            name: Turns(partial(capacity.of, name, x.background_slices)) for name, x in own.items()
        }

    async def of(self, document: DocumentRecord) -> dict[str, Turn]:
        """What there is to do for a document, by model."""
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

    async def _advance_jobs(self, document: DocumentRecord, jobs: list[ReadingStatus]) -> Next:
        return min(await each(partial(self._advance_job, document), jobs, WIDTH))

    async def _advance_job(self, document: DocumentRecord, job: ReadingStatus) -> Next:
        # During an update, another ingress may have the model, or know the options.
        if job.request.model not in self._slots or isinstance(job.request, LaterOptions):
            cause = f"Waiting for the model {job.request.model!r}, which is not served at present."
            await self._jobs.update(document, job.id, error=cause)
            return Next.LATER
        plan = None
        try:
            plan = self._catalog.plan(job.request)
            if document.status != "uploading":
                document.check_readable()
            return await self._run_rounds(document, job.id, plan)
        except (NoDocumentError, TemporaryError):
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("A reading of document %s failed.", document.id)
            await self._jobs.update(document, job.id, status="failed", error=cause_of(error))
            await self._host.readings.release(plan, document)
            return Next.WHEN_WOKEN

    async def _run_rounds(self, document: DocumentRecord, job: str, plan: AnyPlan) -> Next:
        async def is_running() -> bool:
            return (await self._jobs.get(document, job)).state.status == "running"

        ends_at = time.monotonic() + self._turn_seconds
        while True:
            round = Round(self._host, document, self._slots[plan.model.name], is_running)
            reply = await round.run(answer(plan, document))
            if round.has_moved and document.is_complete:  # or it could expire while it is read
                await self._host.documents.touch(document)
            if reply and round.is_done:
                if not document.is_complete:  # a request got there first, with a newer record
                    return Next.IN_TURN
                await self._host.readings.release(plan, document)  # a crash may have left some
            if reply:
                status = "done" if round.is_done else "running"
                changes = {"status": status, "progress": round.progress, "error": None}
                state = await self._jobs.update(document, job, result=reply, **changes)
                if state.status == "cancelled":
                    await self._host.readings.release(plan, document)
                if state.status != "running":
                    return Next.WHEN_WOKEN
            if not any(record.is_behind(document) for record in round.records):
                return Next.WHEN_WOKEN
            if not round.has_moved:
                return await self._wait_for_room(document)
            if time.monotonic() > ends_at:  # while others wait for its memory, it should hurry
                return Next.AT_ONCE if self._num_waiting and round.has_memory else Next.IN_TURN

    async def _wait_for_room(self, document: DocumentRecord) -> Next:
        """There may be thousands like it, so none asks often. An upload asks at its next append."""
        if not document.is_complete:
            return Next.WHEN_WOKEN
        self._num_waiting += 1
        try:
            await self._host.documents.keep(document.id, document.ttl, 5 * RETRY_SECONDS)
            await asyncio.sleep(RETRY_SECONDS)  # in hand, which bounds how many ask each second
        finally:
            self._num_waiting -= 1
        return Next.IN_TURN
