"""The engine's parts, put together, and the operations that span several of them."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence

from unabridged.catalog import Catalog, Model
from unabridged.engine.bell import Bell
from unabridged.engine.dispatcher import Dispatcher
from unabridged.engine.documents import Documents, new_id
from unabridged.engine.driver import Driver
from unabridged.engine.events import Events
from unabridged.engine.jobs import Jobs
from unabridged.engine.metrics import Metrics
from unabridged.engine.readings import Readings, check_not_blank
from unabridged.engine.records import Document, digest
from unabridged.engine.work import Replicas
from unabridged.errors import ConflictError, DeadlineError, NotFoundError, TemporaryError
from unabridged.replies import (
    ClassifyReply,
    DocumentRead,
    DocumentStatus,
    QAReply,
    Readiness,
    ReadingStatus,
)
from unabridged.requests import ClassifyRequest, DocumentOptions, Options, QARequest
from unabridged.results import reply_to
from unabridged.settings import Settings
from unabridged.store.base import Store
from unabridged_model.errors import InputError

_PING_SECONDS = 5


class Engine:
    def __init__(
        self,
        settings: Settings,
        models: Sequence[Model],
        replicas: Mapping[str, Replicas],
        store: Store,
    ) -> None:
        bell = Bell()
        self.settings = settings
        self.store = store
        self.catalog = Catalog(models, settings)
        self.metrics = Metrics()
        self.documents = Documents(store, settings, bell)
        self.jobs = Jobs(store, settings, bell)
        self.events = Events(store, bell)
        self._dispatcher = Dispatcher(replicas, self.metrics)
        self._readings = Readings(store, self._dispatcher, settings)
        self._driver = Driver(
            store, self.catalog, self.documents, self.jobs, self._readings, settings, bell
        )

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Advance jobs in the background meanwhile."""
        driving = asyncio.create_task(self._driver.run())
        try:
            yield
        finally:
            driving.cancel()
            await asyncio.wait([driving])

    async def ask(self, request: ClassifyRequest | QARequest) -> ClassifyReply | QAReply:
        try:
            async with asyncio.timeout(self.settings.deadline):
                return await self._ask(request)
        except TimeoutError:
            raise DeadlineError(
                f"The request did not finish within {self.settings.deadline:g} s. Store the "
                "document and start a reading, which has no deadline: "
                "POST /v1/documents/{id}/readings."
            ) from None

    async def _ask(self, request: ClassifyRequest | QARequest) -> ClassifyReply | QAReply:
        plan = self.catalog.plan(request)
        if request.text is None:
            document = await self.documents.get(request.document_id or "")
            await self.documents.touch(document)
            about = DocumentRead(id=document.id, complete=document.is_complete)
            return reply_to(plan, await self._readings.read(plan, document), about)
        if self._readings.is_short(plan, request.text):
            return reply_to(plan, await self._readings.read_short(plan, request.text))
        async with self.documents.transient(request.text) as document:
            return reply_to(plan, await self._readings.read(plan, document))

    async def create(
        self,
        options: DocumentOptions,
        chunks: AsyncIterable[bytes],
        *,
        is_all: bool,
        key: str | None = None,
        length: int | None = None,
        metadata: str = "",
    ) -> Document:
        """Make a document, start its jobs, and only then take its first bytes, or all of them."""
        plans = [self.catalog.plan(request) for request in options.all_readings]
        asked = options.model_dump(include=set(DocumentOptions.model_fields))
        id = new_id()
        try:
            document = await self.documents.create(
                id,
                ttl=options.ttl,
                length=length,
                metadata=metadata,
                key=key,
                origin=digest(asked, is_all, length, metadata),
            )
            for plan in plans:
                await self.jobs.start(document, plan)
            document = await self.documents.receive(document, 0, chunks, is_all=is_all)
            if is_all:
                check_not_blank(document)
            return document
        except ConflictError:
            raise  # a retry with the same key has taken the document over
        except BaseException:
            await self.documents.discard(id)  # the client never learnt this id
            raise

    async def status(self, document: Document) -> DocumentStatus:
        return DocumentStatus(
            **dict(document.summary()),
            expires_at=await self.documents.expiry(document),
            readings=[job.state for job in await self.jobs.all(document)],
        )

    async def start(self, document: Document, options: Options) -> ReadingStatus:
        plan = self.catalog.plan(options)
        await self.documents.touch(document)
        return await self.jobs.start(document, plan)

    async def cancel(self, document: Document, job: str) -> ReadingStatus:
        state = await self.jobs.update(document, job, status="cancelled")
        with contextlib.suppress(InputError, NotFoundError):  # its model is no longer served
            await self._readings.release(self.catalog.plan(state.request), document)
        return state

    async def readiness(self) -> Readiness:
        await asyncio.to_thread(self.store.check)
        for model in self.catalog:
            if not await self._dispatcher.is_ready(model.name, _PING_SECONDS):
                raise TemporaryError(f"The model {model.name!r} has no replica that answers.")
        return Readiness(store=self.store.name, models=[model.name for model in self.catalog])
