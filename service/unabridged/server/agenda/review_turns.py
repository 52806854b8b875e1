"""Fills the rows of running reviews.

Rows, cells and readings are all stored as they are made, so whoever takes a review over repeats
next to nothing.
"""

import asyncio
import contextlib
import logging
import math
from asyncio import to_thread
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.review.cell_cache import CellCache
from unabridged.review.columns import Column
from unabridged.review.row import fill, row_of
from unabridged.server.agenda.turns import Due, Next, Turn
from unabridged.server.host import ServerHost
from unabridged.server.readings.readings import WIDTH
from unabridged.server.reviews.lessons import Lessons
from unabridged.server.reviews.reviews import Reviews
from unabridged.server.reviews.stored import OrderRecord, StoredReview
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.sharing.threads import score
from unabridged.store.base import Store
from unabridged_client.concurrency import each
from unabridged_client.errors import (
    DamagedError,
    InputError,
    NoDocumentError,
    NoReviewError,
    TemporaryError,
    UnabridgedError,
    cause_of,
)
from unabridged_client.schema.reviews import Row

_LANE = "reviews/"  # no model can have this name

logger = logging.getLogger(__name__)


class ReviewTurns:
    def __init__(
        self,
        store: Store,
        catalog: Catalog,
        reviews: Reviews,
        lessons: Lessons,
        host: ServerHost,
        settings: Settings,
    ) -> None:
        self._store = store
        self._reviews = reviews
        self._lessons = lessons
        self._host = host
        self._fill = partial(fill, plan=catalog.plan, max_questions=settings.max_questions)
        self._ttl = settings.document_ttl
        self._width = max([WIDTH, *(2 * settings.of_model(x.name).most_replicas for x in catalog)])
        # However many reviews a tenant has, this many of its rows are in hand.
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(self._width))

    async def look(self, id: str) -> Due:
        review = StoredReview(self._store, id, self._ttl)
        if (record := await to_thread(review.record)).state.status != "running":
            raise NoReviewError(id)
        return Due(record.tenant, self._ttl, {_LANE: Turn(partial(self._take, review))})

    async def _take(self, review: StoredReview) -> Next:
        try:
            if order := await to_thread(review.order):
                await self._complete(review, order)
        except NoReviewError:
            raise
        except TemporaryError as error:
            await to_thread(review.update, error=f"Waiting. {error}")
            return Next.LATER
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("Review %s failed.", review.id)
            await to_thread(review.update, status="failed", error=cause_of(error))
        return Next.WHEN_WOKEN

    async def _complete(self, review: StoredReview, order: OrderRecord) -> None:
        collection = (await to_thread(review.record)).state.collection
        fields = await self._lessons.applied(collection, order.fields)
        try:
            columns = await score(self._reviews.columns, fields)
        except InputError as error:  # during an update, another ingress may have the model
            raise TemporaryError(str(error)) from None
        ids = list(order.names)
        failures = await to_thread(lambda: [x and bool(x.row.error) for x in review.rows(ids)])
        waiting = [id for id, has_failed in zip(ids, failures, strict=True) if has_failed is None]
        counts, publishing = Counter(failures), asyncio.Lock()
        extracting: list[str] = []

        async def publish(**changes: object) -> None:
            async with publishing:
                done = {"reviewed": counts[False], "failed": counts[True], "error": None}
                progress = (counts[False] + counts[True]) / len(ids)
                state = await to_thread(review.update, **done, progress=progress, **changes)
            if state.status != "running":  # done, or cancelled with no notice to this ingress
                raise NoReviewError(review.id)

        async def add(id: str) -> None:
            async with self._slots[current_tenant.get()]:
                row = await self._row(id, order.names[id], columns)
            if not row:
                extracting.append(id)
                return
            await to_thread(review.add_row, row)
            counts[bool(row.error)] += 1
            await publish()

        async def add_later(id: str) -> None:
            """However long its extraction takes, it holds up no other row."""
            with contextlib.suppress(NoDocumentError, DamagedError):  # its row will say so
                await self._host.documents.awaited(await self._host.documents.get(id), math.inf)
            await add(id)

        keeping = asyncio.ensure_future(self._keep_alive(waiting))
        try:
            await each(add, waiting, self._width)
            await each(add_later, extracting[:], self._width)
        finally:
            keeping.cancel()
        await publish(status="done")

    async def _keep_alive(self, ids: Sequence[str]) -> None:
        """Or a document could expire while it waits for its turn."""
        while True:
            ttls = []
            for id in ids:
                with contextlib.suppress(NoDocumentError, DamagedError, TemporaryError):
                    await self._host.documents.touch(document := await self._host.documents.get(id))
                    ttls.append(document.ttl)
            await asyncio.sleep(min(ttls, default=self._ttl) / 3)

    async def _row(self, id: str, name: str, columns: Mapping[str, Column]) -> Row | None:
        """None while the document's text is being extracted."""
        try:
            if (document := await self._host.documents.open(id)).status == "extracting":
                return None
            await self._host.documents.touch(document)
            if document.status == "uploading":
                raise InputError("Its upload had not ended. Review it again once it has.")
            document.check_readable()
            kept = await to_thread(CellCache, self._store, id, columns)
            mark, fresh = await self._host.run(self._fill(kept.missing, document), is_urgent=False)
            row = row_of(name, document, mark, await to_thread(kept.add, fresh))
            return row.model_copy(update={"document_id": id})  # it may have led to another
        except TemporaryError:
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("Document %s could not be reviewed.", id)
            return Row(file=name, document_id=id, error=cause_of(error))
