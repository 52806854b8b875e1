"""The ingress's parts, put together, and the operations that span several of them."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Mapping, Sequence

from unabridged.config.settings import Settings
from unabridged.engine.answers import refuse_yes_or_no
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model, taught_models
from unabridged.files.decoding import VERBATIM, Decoding
from unabridged.server.agenda.agenda import Agenda
from unabridged.server.agenda.job_turns import JobTurns
from unabridged.server.agenda.review_turns import ReviewTurns
from unabridged.server.agenda.turns import Due, Next, Turn
from unabridged.server.capacity import Capacity
from unabridged.server.documents.documents import Documents, new_id
from unabridged.server.documents.events import Events
from unabridged.server.documents.extractions import Extractions
from unabridged.server.documents.page_pictures import PagePictures
from unabridged.server.documents.receiver import Receiver
from unabridged.server.host import ServerHost
from unabridged.server.metrics import Metrics
from unabridged.server.monitor import Monitor
from unabridged.server.notifier import Notifier
from unabridged.server.peers import Ingresses, Peers
from unabridged.server.places import Places
from unabridged.server.readings.dispatcher import Dispatcher
from unabridged.server.readings.jobs import Jobs
from unabridged.server.readings.readings import Readings
from unabridged.server.requests import Requests
from unabridged.server.reviews.cells import Cells
from unabridged.server.reviews.lessons import Lessons
from unabridged.server.reviews.reviews import Reviews
from unabridged.server.reviews.stored import PREFIX
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import matching
from unabridged.server.search.feed import Feed
from unabridged.server.search.indexer import Indexer
from unabridged.server.search.lookup import Lookup
from unabridged.server.sharing.tenant import SERVICE, current_tenant
from unabridged.server.sharing.threads import compute
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.work import Replicas
from unabridged.server.upgrade import upgrade_store
from unabridged.store.base import Store
from unabridged.store.record import digest
from unabridged_client.errors import (
    ForbiddenError,
    InputError,
    NoDocumentError,
    NotFoundError,
    TemporaryError,
    TooLargeError,
)
from unabridged_client.schema.common import Options
from unabridged_client.schema.documents import (
    DocumentList,
    DocumentOptions,
    DocumentStatus,
    Filter,
    ReadingStatus,
)
from unabridged_client.schema.service import Readiness
from unabridged_client.schema.tasks import LaterOptions
from unabridged_client.text.charsets import labelled_encoding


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
        self.receiver = Receiver(store, self.documents, settings, notifier)
        self.pictures = PagePictures(store, self.documents, settings)
        self.jobs = Jobs(store, settings, notifier)
        self.events = Events(store, settings, notifier)
        self.capacity = capacity = Capacity(replicas, ingresses, settings)
        self._readings = Readings(store, Dispatcher(replicas, capacity, self.metrics), settings)
        self._collections = Collections(store, settings, self.catalog.vectors)
        self.lookup = Lookup(store, self.documents, self._collections, notifier)
        self._host = host = ServerHost(
            self.documents, self.receiver, self._readings, self.lookup, settings
        )
        self.requests = Requests(self.catalog, host, capacity, settings)
        self.monitor = Monitor(store, self.catalog, replicas, self.requests, self.metrics, settings)
        self.peers = Peers(ingresses, store, notifier, self.monitor.own_metrics)
        feed = Feed(store, self._readings, self.catalog.encoder)
        self._indexer = Indexer(self._collections, self.documents, feed, self.peers, notifier)
        self.lessons = Lessons(store, self.documents, self._collections)
        self.reviews = Reviews(store, self.catalog, self._collections, settings, notifier)
        self.cells = Cells(store, self.documents, self._collections)
        self._places = Places(store, self.documents, self._collections, self.jobs, settings)
        self._extractions = Extractions(store, self.documents, settings)
        self._job_turns = turns = JobTurns(self.catalog, self.jobs, host, capacity, settings)
        self._review_turns = ReviewTurns(
            store, self.catalog, self.reviews, self.lessons, host, settings
        )
        self._agenda = Agenda(store, self.documents, notifier, self._look, turns.most_slices)
        self._background: list[asyncio.Task[None]] = []

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Advance jobs, indexes and reviews in the background meanwhile."""
        loops = [part.run() for part in (self._agenda, self._indexer, self.events, self.peers)]
        loops.append(self._host.forget_deleted(self.store))
        upgrade = upgrade_store(self.reviews, self._collections, self.documents, self.settings)
        self._background = [asyncio.create_task(x) for x in (*loops, upgrade)]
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

    async def page(self, after: str, limit: int, wanted: Filter) -> DocumentList:
        if wanted == Filter():
            ids = await asyncio.to_thread(
                self.store.documents, current_tenant.get(), after, limit + 1
            )
            return await self.documents.page(ids, limit)
        entries = {
            id: entry
            for id, entry in (
                await self._collections.entries(with_metadata=bool(wanted.where))
            ).items()
            if wanted.name in (None, entry.name) and wanted.collection in (None, entry.collection)
        }
        found, warnings = matching(entries, wanted.where)
        page = await self.documents.page([id for id in found if id > after], limit)
        return page.model_copy(update={"warnings": warnings})

    async def create(
        self,
        options: DocumentOptions,
        chunks: AsyncIterable[bytes],
        *,
        is_all: bool,
        key: str | None = None,
        length: int | None = None,
        metadata: str = "",
    ) -> tuple[str, DocumentRecord]:
        """Make a document, start its jobs, and only then take its first bytes, or all of them.

        Returns the upload's id and the document, which is an older one if that has the same file.
        """
        if requests := options.all_readings:
            self.jobs.check_count(len(requests), requests[-1].task)
        for request in requests:
            refuse_yes_or_no(request)
        plans = await compute(requests, lambda: list(map(self.catalog.plan, requests)))
        asked = options.model_dump(
            include=DocumentOptions.model_fields.keys() - {"name"}, exclude_defaults=True
        )
        if options.readings:
            asked["readings"] = [request.identity() for request in options.readings]
        decoding = VERBATIM if options.verbatim else Decoding(labelled_encoding(options.charset))
        self.documents.check_ttl(options.ttl or 0)
        id = new_id()
        held = await self._places.at(options.collection, options.place or options.name)
        placed = await self._places.new(options, length, held)
        if same := await self._places.same(held, length, options.sha256, placed.get("read_by", "")):
            for plan in plans:
                await self.jobs.start(same, plan)
            same = await self._places.keep(
                same, id, properties=options.metadata, checksum=options.checksum, ttl=options.ttl
            )
            return id, await self._places.awaited(same, held) if is_all else same
        if key and options.sha256:  # an earlier upload under this key is now to be replaced
            key += "".join(each.id for each in held if each.is_complete)
        try:
            document = await self.documents.create(
                id,
                current_tenant.get(),
                options,
                length=length,
                metadata=metadata,
                key=key,
                origin=digest(asked, is_all, metadata),
                decoding=decoding,
                placed=placed,
            )
            upload = document.id
            for plan in plans:
                await self.jobs.start(document, plan)
            document = await self.receiver.receive(document, 0, chunks, is_all=is_all)
            if is_all or document.is_only_placing:
                document = await self._places.awaited(document, held)
                if document.status != "extracting":  # a long file is kept, and goes on
                    document.check_readable()
            return upload, document
        except BaseException as error:
            # Only a retry with the same key can find this document, and one may have already.
            is_refused = isinstance(error, InputError | TooLargeError | ForbiddenError)
            if is_refused or not key:
                await self.documents.discard(id)
            raise

    async def status(self, document: DocumentRecord) -> DocumentStatus:
        try:
            jobs = await self.jobs.all(document)
        except NoDocumentError:  # it may just have given way to the same file
            return await self.status(await self.documents.open(document.id))
        return DocumentStatus(
            **dict(document.summary()),
            expires_at=await self.documents.expiry(document),
            readings=[job.state for job in jobs],
        )

    async def start(self, document: DocumentRecord, options: Options) -> ReadingStatus:
        refuse_yes_or_no(options)
        plan = self.catalog.plan(options)
        await self.documents.touch(document)
        return await self.jobs.start(document, plan)

    async def cancel(self, document: DocumentRecord, job: str) -> ReadingStatus:
        state = await self.jobs.update(document, job, status="cancelled")
        with contextlib.suppress(InputError, NotFoundError):  # its model is no longer served
            if not isinstance(state.request, LaterOptions):
                await self._readings.release(self.catalog.plan(state.request), document)
        return state

    async def _look(self, id: str) -> Due:
        """What there is to do for an entry of the agenda."""
        if id.startswith(PREFIX):
            return await self._review_turns.look(id.removeprefix(PREFIX))
        document = await self.documents.get(id)
        current_tenant.set(tenant := document.tenant or SERVICE)

        async def extract() -> Next:
            await self._extractions.take(document)
            return Next.IN_TURN

        async def settle() -> Next:
            await self._places.settle(document)
            return Next.IN_TURN

        if document.is_only_placing or (document.status, document.placing) == ("extracting", "new"):
            return Due(tenant, document.ttl, {"places/": Turn(settle)})
        if document.status == "extracting":
            return Due(tenant, document.ttl, {"": Turn(extract)})
        return Due(tenant, document.ttl, await self._job_turns.of(document))
