"""The life of a review: checked, started, followed, cancelled."""

import asyncio
import contextlib
import itertools
import re
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.review.cells import Cutter
from unabridged.review.columns import Column, plan_columns
from unabridged.server.documents.documents import Documents, new_id
from unabridged.server.notifier import AGENDA, Notifier
from unabridged.server.reviews.stored import (
    PREFIX,
    OrderRecord,
    ReviewRecord,
    StoredReview,
    shelf_of,
)
from unabridged.server.search.collections import Collections
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.sharing.threads import score
from unabridged.store.base import Store
from unabridged.store.record import digest
from unabridged_client.errors import (
    DamagedError,
    ForbiddenError,
    InputError,
    NoDocumentError,
    NoReviewError,
    NotFoundError,
    OverloadError,
    UnabridgedError,
)
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import (
    Cell,
    Correction,
    ReviewRequest,
    ReviewStatus,
    Row,
    check_size,
)
from unabridged_client.table.table import ReviewReply

MAX_RUNNING, MAX_HELD = 16, 1000  # reviews of one tenant

_ID = re.compile(r"[0-9a-f]{32}")
_UNREVIEWED = {
    "running": "Its turn has not come yet.",
    "done": "The store has lost this row. Start the review again.",
    "failed": "The review failed before its turn.",
    "cancelled": "The review was cancelled before its turn.",
}


class Reviews:
    def __init__(
        self,
        store: Store,
        catalog: Catalog,
        collections: Collections,
        settings: Settings,
        notifier: Notifier,
    ) -> None:
        self._tenants = collections.tenants
        self._store = store
        self._catalog = catalog
        self._collections = collections
        self._ttl = settings.document_ttl
        self._notifier = notifier
        self._ended: defaultdict[str, set[str]] = defaultdict(set)  # none of these starts again
        self._starting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def start(self, request: ReviewRequest, key: str | None) -> ReviewStatus:
        """Every field, document and limit is checked before any work is done."""
        names = await self._names(request)
        check_size(len(names), len(request.fields))
        await score(self.columns, request.fields)
        order = OrderRecord(fields=request.fields, names=names)
        state = ReviewStatus(
            id=new_id(),
            collection=request.collection,
            documents=len(names),
            created_at=datetime.now(UTC),
        )
        origin = digest(request.model_dump_json())
        draft = ReviewRecord(tenant=current_tenant.get(), origin=origin, state=state)
        async with self._starting[draft.tenant]:
            state = await to_thread(self._create, draft, order, key)
        self._notifier.notify(AGENDA)
        return state

    async def status(self, id: str) -> ReviewStatus:
        return (await to_thread(self._open, id))[1]

    async def table(self, id: str) -> ReviewReply:
        """With a row for every document. One that has not been reviewed says so."""
        return await to_thread(self._table, id)

    async def held(self) -> list[ReviewStatus]:
        """The newest first."""

        def states() -> Iterator[ReviewStatus]:
            for id in self._held(current_tenant.get()):
                with contextlib.suppress(NoReviewError, DamagedError):
                    yield self._open(id)[1]

        return await to_thread(lambda: sorted(states(), key=lambda x: x.created_at, reverse=True))

    async def correct(self, id: str, said: Correction, documents: Documents) -> Cell:
        """In this review's table alone. The cell that is kept with the document is the model's."""
        review, _ = await to_thread(self._open, id)
        order = await to_thread(review.order)
        if not order or said.field not in order.fields or said.document_id not in order.names:
            raise InputError("The review has no such `field` or `document_id`.")
        chunks = (await documents.stored_text(await documents.use(said.document_id))).chunks(0)
        cutter, field = Cutter(await to_thread("".join, chunks)), order.fields[said.field]
        change = partial(cutter.corrected, field, said=said)
        return await to_thread(review.correct, said.document_id, said.field, change)

    async def cancel(self, id: str, *, deletes: bool) -> ReviewStatus:
        review, state = await to_thread(self._open, id)
        if deletes:  # with no write, which a full store would refuse
            await to_thread(review.delete)
            if state.status == "running":
                state = state.model_copy(update={"status": "cancelled"})
        else:
            state = await to_thread(review.update, status="cancelled", error=None)
        self._notifier.notify(PREFIX + id)
        return state

    async def adopt(self) -> None:
        """Put on the agenda, until cancelled, the running reviews that version 0.1 left off it.

        During an update that version goes on for a while, so this looks again, ever more rarely.
        """
        for number in itertools.count():
            with contextlib.suppress(UnabridgedError):
                for tenant in self._tenants:
                    for review in await to_thread(self._running, tenant):
                        with contextlib.suppress(NoReviewError):
                            await to_thread(review.wake)
            await asyncio.sleep(10 * 2**number)

    def columns(self, fields: dict[str, Field]) -> dict[str, Column]:
        served = [model.name for model in self._catalog]
        return plan_columns(fields, served, self._catalog.plan)

    def _running(self, tenant: str) -> list[StoredReview]:
        held, found = self._held(tenant), []
        ended = self._ended[tenant] & held
        for id in held - ended:
            review = StoredReview(self._store, id, self._ttl)
            with contextlib.suppress(NoReviewError, DamagedError):
                if review.record().state.status == "running":
                    found.append(review)
                    continue
            ended.add(id)
        self._ended[tenant] = ended
        return found

    async def _names(self, request: ReviewRequest) -> dict[str, str]:
        entries = await self._collections.entries()
        if request.document_ids:
            ids = list(dict.fromkeys(request.document_ids))
            if missing := [id for id in ids if id not in entries]:
                raise NoDocumentError(missing[0][:200])
        else:
            members = (id for id in entries if entries[id].collection == request.collection)
            if not (ids := sorted(members, key=lambda id: entries[id].name or id)):
                name = (request.collection or "")[:200]
                raise NotFoundError(f"There is no collection {name!r}. Add a document to it.")
        names = {id: entries[id].name or id for id in ids if entries[id].matches(request.where)}
        if not names:
            raise InputError("No document has the metadata that `where` asks for.")
        return names

    def _create(self, draft: ReviewRecord, order: OrderRecord, key: str | None) -> ReviewStatus:
        """The limits come second, since a retry must find its review even if that was the last."""
        shelf, id = shelf_of(draft.tenant), draft.state.id
        alias = digest(shelf, key) if key else ""
        made = self._store.create(PREFIX + id, draft.dump(), self._ttl, tenant=shelf, alias=alias)
        review = StoredReview(self._store, made.removeprefix(PREFIX), self._ttl)
        if (record := review.record()).origin != draft.origin:
            raise InputError("This Idempotency-Key was used for another review. Choose a new key.")
        if not review.order():
            try:
                self._check_counts(draft.tenant)
                review.put_order(order)
            except BaseException:
                review.delete()
                raise
        return record.state

    def _check_counts(self, tenant: str) -> None:
        if len(self._held(tenant)) > MAX_HELD:
            raise ForbiddenError(
                f"You hold {MAX_HELD:,} reviews, which is the limit. Remove some with "
                "DELETE /v1/reviews/{id}?purge=true, or let them expire."
            )
        if len(self._running(tenant)) > MAX_RUNNING:
            raise OverloadError(
                f"You have {MAX_RUNNING} reviews running, which is the limit. Wait for one to "
                "end, or cancel it."
            )

    def _held(self, tenant: str) -> set[str]:
        keys = self._store.documents(shelf_of(tenant), "", 2**31)
        return {key.removeprefix(PREFIX) for key in keys}

    def _open(self, id: str) -> tuple[StoredReview, ReviewStatus]:
        """Another tenant's does not exist."""
        review = StoredReview(self._store, id, self._ttl)
        if not _ID.fullmatch(id) or (record := review.record()).tenant != current_tenant.get():
            raise NoReviewError(id[:200])
        return review, record.state

    def _table(self, id: str) -> ReviewReply:
        review, state = self._open(id)
        if not (order := review.order()):
            raise NoReviewError(id)
        rows = [
            row
            or Row(
                file=order.names[document], document_id=document, error=_UNREVIEWED[state.status]
            )
            for document, row in zip(order.names, review.rows(list(order.names)), strict=True)
        ]
        review.touch()
        return ReviewReply(**dict(state), fields=order.fields, rows=rows)
