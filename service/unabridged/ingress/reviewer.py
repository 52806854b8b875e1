"""Carries out reviews, in the background.

Any ingress takes any running review, under a short lease. Rows, cells and readings are all stored
as they are made, so the next to take it repeats next to nothing.
"""

import asyncio
import contextlib
import logging
from asyncio import to_thread
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from unabridged.config.settings import Settings
from unabridged.errors import (
    DamagedError,
    NoDocumentError,
    NoReviewError,
    TemporaryError,
    cause_of,
)
from unabridged.ingress.concurrency import each
from unabridged.ingress.documents import Documents, new_id
from unabridged.ingress.notifier import REVIEWS, Notifier, wait
from unabridged.ingress.readings import WIDTH, Readings
from unabridged.ingress.reviews import Reviews
from unabridged.ingress.search import Search
from unabridged.ingress.sentences import SentenceScoring
from unabridged.review.kept import KeptCells
from unabridged.review.plan import CellRecord, Column, Step, advance, fill, row_of
from unabridged.review.schema import Row
from unabridged.review.stored import OrderRecord, StoredReview
from unabridged.sharing.tenant import current_tenant
from unabridged.sharing.threads import compute, score
from unabridged.state.records import DocumentRecord
from unabridged.store.base import Store
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.plan import reply_to
from unabridged.tasks.schema import Reply
from unabridged.tasks.sentences import SentencePlan
from unabridged_model.errors import InputError, UnabridgedError

LEASE_SECONDS = 6.0
LOOK_SECONDS = 2.0  # between looks for what another process has started, dropped or cancelled

logger = logging.getLogger(__name__)


class Reviewer:
    def __init__(
        self,
        store: Store,
        catalog: Catalog,
        reviews: Reviews,
        documents: Documents,
        readings: Readings,
        search: Search,
        sentences: SentenceScoring,
        settings: Settings,
        notifier: Notifier,
    ) -> None:
        self._store = store
        self._catalog = catalog
        self._reviews = reviews
        self._documents = documents
        self._readings = readings
        self._search = search
        self._sentences = sentences
        self._max_questions = settings.max_questions
        self._notifier = notifier
        self._name = new_id()
        self._in_hand: set[str] = set()
        replicas = max(
            (settings.of_model(model.name).most_replicas for model in catalog), default=1
        )
        self._width = max(WIDTH, 2 * replicas)
        # However many reviews a tenant has, this many of its rows are in hand.
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(self._width))

    async def run(self) -> None:
        """Work until cancelled."""
        async with asyncio.TaskGroup() as turns:
            while True:
                notice = self._notifier.listen(REVIEWS)
                try:
                    for tenant in self._reviews.tenants:
                        for review in await to_thread(self._reviews.running, tenant):
                            if review.id not in self._in_hand:
                                self._in_hand.add(review.id)
                                turns.create_task(self._take(review, tenant))
                except Exception as error:
                    is_odd = not isinstance(error, UnabridgedError)
                    logger.warning("Reviews are waiting. %s", cause_of(error), exc_info=is_odd)
                await wait(notice, LOOK_SECONDS)

    async def _take(self, review: StoredReview, tenant: str) -> None:
        """Whatever stops it for a passing reason, the next look takes it up again."""
        current_tenant.set(tenant)
        try:
            try:
                if order := await to_thread(review.order):
                    await self._under_lease(review, order, tenant)
            except NoReviewError:
                pass
            except TemporaryError as error:
                await to_thread(review.update, error=f"Waiting. {error}")
            except Exception as error:
                if not isinstance(error, UnabridgedError):
                    logger.exception("Review %s failed.", review.id)
                await to_thread(review.update, status="failed", error=cause_of(error))
        except Exception as error:
            logger.warning("Review %s is waiting. %s", review.id, cause_of(error))
        finally:
            self._in_hand.discard(review.id)

    async def _under_lease(self, review: StoredReview, order: OrderRecord, tenant: str) -> None:
        try:
            columns = await score(self._reviews.columns, order.fields)
        except InputError as error:  # during an update, another ingress may have the model
            raise TemporaryError(str(error)) from None
        if not await to_thread(review.lease, self._name, LEASE_SECONDS):
            return
        work = asyncio.ensure_future(self._complete(review, order, columns, tenant))
        work.add_done_callback(lambda _: self._notifier.notify(review.id))
        try:
            while True:
                notice = self._notifier.listen(review.id)
                if work.done():
                    work.result()
                    return
                is_wanted = (await to_thread(review.record)).state.status == "running"
                if not (is_wanted and await to_thread(review.lease, self._name, LEASE_SECONDS)):
                    return
                await wait(notice, LOOK_SECONDS)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            with contextlib.suppress(UnabridgedError):
                await to_thread(review.lease, self._name, 0)

    async def _complete(
        self, review: StoredReview, order: OrderRecord, columns: Mapping[str, Column], tenant: str
    ) -> None:
        ids = list(order.names)
        failures = await to_thread(lambda: [row and bool(row.error) for row in review.rows(ids)])
        waiting = [id for id, has_failed in zip(ids, failures, strict=True) if has_failed is None]
        counts, publishing = Counter(failures), asyncio.Lock()

        async def publish(**changes: object) -> None:
            async with publishing:
                done = {"reviewed": counts[False], "failed": counts[True], "error": None}
                progress = (counts[False] + counts[True]) / len(ids)
                await to_thread(review.update, **done, progress=progress, **changes)

        async def add(id: str) -> None:
            async with self._slots[tenant]:
                row = await self._row(id, order.names[id], columns, tenant)
            await to_thread(review.put_row, row)
            counts[bool(row.error)] += 1
            await publish()

        keeping = asyncio.ensure_future(self._keep_alive(waiting))
        try:
            await each(add, waiting, self._width)
        finally:
            keeping.cancel()
        await publish(status="done")

    async def _keep_alive(self, ids: Sequence[str]) -> None:
        """Or a document could expire while it waits for its turn."""
        while True:
            ttls = []
            for id in ids:
                with contextlib.suppress(NoDocumentError, DamagedError, TemporaryError):
                    await self._documents.touch(document := await self._documents.get(id))
                    ttls.append(document.ttl)
            await asyncio.sleep(min(ttls, default=LEASE_SECONDS) / 3)

    async def _row(self, id: str, name: str, columns: Mapping[str, Column], tenant: str) -> Row:
        try:
            document = await self._documents.use(id, tenant)
            if document.status == "uploading":
                raise InputError("Its upload had not ended. Review it again once it has.")
            document.check_readable()
            kept = await to_thread(KeptCells, self._store, id, columns)
            fresh = await self._cells(document, kept.missing) if kept.missing else {}
            row = row_of(name, document.warnings, await to_thread(kept.add, fresh))
        except TemporaryError:
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("Document %s could not be reviewed.", id)
            row = Row(file=name, error=cause_of(error))
        return row.model_copy(update={"document_id": id})

    async def _cells(
        self, document: DocumentRecord, columns: Mapping[str, Column]
    ) -> dict[str, CellRecord]:
        text = await to_thread("".join, (await self._documents.text(document))[1])
        steps, reply = fill(columns, text, document.warnings, self._max_questions), None
        while isinstance(step := await score(advance, steps, reply), Step):
            reply = await self._carry_out(step, document)
        return step

    async def _carry_out(self, step: Step, document: DocumentRecord) -> Reply:
        """As a reading would: with no deadline, and after any request that waits."""
        plan = await to_thread(self._catalog.plan, step.options)
        if isinstance(plan, SentencePlan):
            return await self._sentences.of_document(plan, document, is_urgent=False)
        if step.text is None and step.options.is_focused:
            return await self._search.ask_document(plan, document)
        if step.text is None:
            readings = await self._readings.read(plan, document, is_urgent=False)
            return await compute(readings, reply_to, plan, readings)
        if len(step.text) <= self._readings.short_size(plan):
            return reply_to(plan, (await self._readings.read_short(plan, [step.text], False))[0])
        async with self._documents.transient(step.text) as excerpt:
            return reply_to(plan, await self._readings.read(plan, excerpt, is_urgent=False))
