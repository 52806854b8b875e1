"""The records of background requests, which the API calls readings."""

from asyncio import to_thread
from typing import Any

from unabridged.config.settings import Settings
from unabridged.engine.catalog import AnyPlan
from unabridged.engine.judging import Judging
from unabridged.engine.sentences import SentencePlan
from unabridged.server.notifier import AGENDA, Notifier
from unabridged.server.sharing.threads import compute
from unabridged.server.state.records import DocumentRecord, JobRecord
from unabridged.store.base import UNCOUNTED, Store
from unabridged.store.record import digest
from unabridged_client.errors import InputError, NotFoundError
from unabridged_client.schema.documents import ReadingStatus
from unabridged_client.schema.judge import JudgeReply


class Jobs:
    def __init__(self, store: Store, settings: Settings, notifier: Notifier) -> None:
        self._store = store
        self._settings = settings
        self._notifier = notifier

    async def start(self, document: DocumentRecord, plan: AnyPlan) -> ReadingStatus:
        """Start a job. The same request gets the same job, restarted only if it was cut short."""
        request = plan.options.model_copy(update={"model": plan.model.name})
        id = digest(request.identity())
        while True:
            jobs = await self.all(document)
            known = next((job for job in jobs if job.state.id == id), None)
            if not known:
                self.check_count(len(jobs) + 1, request.task)
            if known and _is_current(known.state, plan):
                return known.state
            job = JobRecord(state=ReadingStatus(id=id, request=request))
            if not known and (excess := len(job.dump()) - UNCOUNTED) > 0:
                await to_thread(self._store.charge, document.id, excess)
            if known and known.state.status == "running":  # wake it, in case its place was lost
                job = known
            if await self._put(document, job, known.version if known else 0, wake=True):
                return job.state

    async def copy(self, source: DocumentRecord, target: DocumentRecord) -> None:
        """Start on one document the jobs of another, unless it has them."""
        for job in await self.all(source):
            state = ReadingStatus(id=job.state.id, request=job.state.request)
            await self._put(target, JobRecord(state=state), 0, wake=True)

    def check_count(self, count: int, task: str) -> None:
        if count > self._settings.max_readings:
            raise InputError(
                f"A document can have {self._settings.max_readings} readings. Ask it through "
                f"/v1/{task}, or upload it again."
            )

    async def all(self, document: DocumentRecord) -> list[JobRecord]:
        rows = await to_thread(self._store.changes, document.id, 0)
        jobs = [row for name, row in sorted(rows.items()) if name.startswith("job:")]
        return await compute(jobs, lambda: list(map(JobRecord.load, jobs)))

    async def get(self, document: DocumentRecord, id: str) -> JobRecord:
        [row] = await to_thread(self._store.get, document.id, "status", [f"job:{id}"])
        if not row:
            raise NotFoundError(f"The document has no reading {id!r}.")
        return await compute(row, JobRecord.load, row)

    async def update(self, document: DocumentRecord, id: str, **changes: Any) -> ReadingStatus:
        """Change a job if it is still running, and return its state."""
        while True:
            job = await self.get(document, id)
            state = job.state.model_copy(update=changes)
            if job.state.status != "running" or state == job.state:
                return job.state
            if await self._put(document, JobRecord(state=state), job.version):
                return state

    async def _put(
        self, document: DocumentRecord, job: JobRecord, expected: int, wake: bool = False
    ) -> bool:
        name, value = f"job:{job.state.id}", await compute(job, job.dump)
        version = await to_thread(
            self._store.put, document.id, "status", name, value, expected, wake=wake
        )
        self._notifier.notify(document.id, *([AGENDA] if wake else []))
        return version is not None


def _is_current(state: ReadingStatus, plan: AnyPlan) -> bool:
    """Whether a job is done, and by the version of the model that is served now."""
    result = state.result
    if isinstance(result, JudgeReply) and isinstance(plan, Judging | SentencePlan):
        open_to = (x for x in result.results if x.settled_by or x.status == "unsure")
        if any(x.settled_by != (plan.second and plan.second.model) for x in open_to):
            return False  # the second reader has changed, or may have failed
    return state.status == "done" and bool(result and result.fingerprint == plan.model.fingerprint)
