"""The ingress's parts, put together, and the operations that span several of them."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence

from unabridged.config.settings import Settings
from unabridged.errors import ForbiddenError, NotFoundError, TemporaryError, TooLargeError
from unabridged.files.decoding import VERBATIM, Decoding
from unabridged.ingress.agenda import Agenda
from unabridged.ingress.capacity import Capacity
from unabridged.ingress.collections import Collections
from unabridged.ingress.dispatcher import Dispatcher
from unabridged.ingress.documents import Documents, new_id
from unabridged.ingress.driver import Driver
from unabridged.ingress.events import Events
from unabridged.ingress.indexer import Indexer
from unabridged.ingress.inference import Inference
from unabridged.ingress.jobs import Jobs
from unabridged.ingress.metrics import Metrics
from unabridged.ingress.monitor import Monitor
from unabridged.ingress.notifier import Notifier
from unabridged.ingress.passages import Passages
from unabridged.ingress.peers import Ingresses, Peers
from unabridged.ingress.readings import Readings
from unabridged.ingress.reviewer import Reviewer
from unabridged.ingress.reviews import Reviews
from unabridged.ingress.search import Search
from unabridged.schema.documents import (
    DocumentList,
    DocumentOptions,
    DocumentStatus,
    Filter,
    ReadingStatus,
)
from unabridged.schema.service import Readiness
from unabridged.sharing.threads import compute
from unabridged.state.records import DocumentRecord, digest
from unabridged.state.work import Replicas
from unabridged.store.base import Store
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.model import Model, taught_models
from unabridged.tasks.plan import Plan
from unabridged.tasks.qa import QARequest
from unabridged.tasks.schema import Options, Reply, Request
from unabridged.tasks.table import is_first_kind
from unabridged_model.errors import InputError
from unabridged_model.text.charsets import labelled_encoding


class Ingress:
    def __init__(
        self,
        settings: Settings,
        models: Sequence[Model],
        replicas: Mapping[str, Replicas],
        store: Store,
        ingresses: Ingresses | None = None,
    ) -> None:
        notifier = Notifier()
        self.settings = settings
        self.store = store
        self.catalog = Catalog([*models, *taught_models(settings)], settings)
        self.metrics = Metrics()
        self.documents = Documents(store, settings, notifier)
        self.jobs = Jobs(store, settings, notifier)
        self.events = Events(store, settings, notifier)
        self.capacity = capacity = Capacity(replicas, ingresses, settings)
        self._readings = Readings(store, Dispatcher(replicas, capacity, self.metrics), settings)
        self.inference = Inference(self.catalog, self.documents, self._readings, capacity, settings)
        self.monitor = Monitor(
            store, self.catalog, replicas, self.inference, self.metrics, settings
        )
        self.peers = Peers(ingresses, store, notifier, self.monitor.own_metrics)
        self._collections = Collections(store, settings, self.catalog.vectors)
        passages = Passages(store, self.catalog, self.inference, self._readings)
        self.search = Search(
            self.catalog,
            self.documents,
            self._collections,
            passages,
            self.inference,
            self._readings,
            notifier,
        )
        self._indexer = Indexer(self._collections, self.documents, passages, self.peers, notifier)
        driver = Driver(
            store,
            self.catalog,
            self.documents,
            self.jobs,
            self._readings,
            self.search,
            self.inference.sentences,
            settings,
            capacity,
        )
        self.reviews = Reviews(store, self.catalog, self._collections, settings, notifier)
        self._reviewer = Reviewer(
            store,
            self.catalog,
            self.reviews,
            self.documents,
            self._readings,
            self.search,
            self.inference.sentences,
            settings,
            notifier,
        )
        self._agenda = Agenda(store, self.documents, driver, notifier)
        self._background: list[asyncio.Task[None]] = []

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Advance jobs, indexes and reviews in the background meanwhile."""
        parts = self._agenda, self._indexer, self._reviewer, self.events, self.peers
        self._background = [asyncio.create_task(part.run()) for part in parts]
        try:
            yield
        finally:
            for task in self._background:
                task.cancel()
            await asyncio.wait(self._background)

    def check_alive(self) -> None:
        if any(task.done() for task in self._background):
            raise TemporaryError("Background work has stopped, and this ingress needs a restart.")

    async def readiness(self) -> Readiness:
        self.check_alive()
        readiness = await self.monitor.readiness()
        if self._agenda.fault:
            raise TemporaryError(self._agenda.fault)
        return readiness

    async def scrape(self) -> bytes:
        _, counted = await asyncio.gather(self.monitor.measure(), self.peers.metrics())
        return self.metrics.text(counted)

    async def ask(self, request: Request, tenant: str) -> Reply:
        if isinstance(request, QARequest) and request.is_focused:
            return await self.search.ask(request, tenant)
        return await self.inference.ask(request, tenant)

    async def page(self, tenant: str, after: str, limit: int, wanted: Filter) -> DocumentList:
        if wanted == Filter():
            ids = await asyncio.to_thread(self.store.documents, tenant, after, limit + 1)
        else:
            ids = [
                id
                for id, entry in (await self._collections.entries(tenant)).items()
                if id > after
                and wanted.name in (None, entry.name)
                and wanted.collection in (None, entry.collection)
                and entry.matches(wanted.where)
            ]
        return await self.documents.page(ids, limit)

    async def create(
        self,
        options: DocumentOptions,
        chunks: AsyncIterable[bytes],
        tenant: str,
        *,
        is_all: bool,
        key: str | None = None,
        length: int | None = None,
        metadata: str = "",
    ) -> DocumentRecord:
        """Make a document, start its jobs, and only then take its first bytes, or all of them."""
        if requests := options.all_readings:
            self.jobs.check_count(len(requests), requests[-1].task)
        plans = await compute(requests, lambda: list(map(self.catalog.plan, requests)))
        asked = options.model_dump(
            include=DocumentOptions.model_fields.keys() - {"name"}, exclude_defaults=True
        )
        if options.readings:
            asked["readings"] = [request.identity() for request in options.readings]
        decoding = VERBATIM if options.verbatim else Decoding(labelled_encoding(options.charset))
        id = new_id()
        try:
            document = await self.documents.create(
                id,
                tenant,
                options,
                length=length,
                metadata=metadata,
                key=key,
                origin=digest(asked, is_all, metadata),
                decoding=decoding,
            )
            for plan in plans:
                await self.jobs.start(document, plan)
            document = await self.documents.receive(document, 0, chunks, is_all=is_all)
            if is_all:
                document = await self.documents.extracted(document)
                document.check_readable()
            return document
        except BaseException as error:
            # Only a retry with the same key can find this document, and one may have already.
            is_refused = isinstance(error, InputError | TooLargeError | ForbiddenError)
            if is_refused or not key:
                await self.documents.discard(id)
            raise

    async def status(self, document: DocumentRecord) -> DocumentStatus:
        states = [job.state for job in await self.jobs.all(document)]
        return DocumentStatus(
            **dict(document.summary()),
            expires_at=await self.documents.expiry(document),
            readings=[state for state in states if is_first_kind(state.request)],
            other_readings=[state for state in states if not is_first_kind(state.request)],
        )

    async def start(self, document: DocumentRecord, options: Options) -> ReadingStatus:
        plan = self.catalog.plan(options)
        await self.documents.touch(document)
        return await self.jobs.start(document, plan)

    async def cancel(self, document: DocumentRecord, job: str) -> ReadingStatus:
        state = await self.jobs.update(document, job, status="cancelled")
        with contextlib.suppress(InputError, NotFoundError):  # its model is no longer served
            if isinstance(plan := self.catalog.plan(state.request), Plan):
                await self._readings.release(plan, document)
        return state
