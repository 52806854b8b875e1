"""The life of a review: checked, started, followed, cancelled."""

import asyncio
import contextlib
import re
from asyncio import to_thread
from collections import defaultdict
from datetime import UTC, datetime

from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.review.checked import with_corrections
from unabridged.review.columns import Column, plan_columns
from unabridged.server.documents.documents import new_id
from unabridged.server.notifier import AGENDA, Notifier
from unabridged.server.reviews.stored import (
    PREFIX,
    OrderRecord,
    ReviewRecord,
    StoredReview,
    shelf_of,
)
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import matching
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
)
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import (
    ReviewCounts,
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

    async def counts(self, id: str) -> ReviewCounts:
        """This is no use of the review, so a list that shows them keeps none from expiring."""
        return await to_thread(self._counts, id)

    async def held(self) -> list[ReviewStatus]:
        return await to_thread(self._states)

    async def open(self, id: str) -> StoredReview:
        return (await to_thread(self._open, id))[0]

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

    def upgrade(self) -> None:
        """Version 0.1 kept reviews off the agenda, and a correction only in its own table."""
        for review in self._running(current_tenant.get()):
            with contextlib.suppress(NoReviewError):
                review.wake()
        for state in self._states():  # of two corrections, that of the later review stays
            with contextlib.suppress(NoReviewError, DamagedError):
                review = StoredReview(self._store, state.id, self._ttl)
                if review.is_corrected and (order := review.order()):
                    for record in review.rows(list(order.names)):
                        if record and record.format == 1:
                            review.brought_up_to_date(record)

    def columns(self, fields: dict[str, Field]) -> dict[str, Column]:
        served = [model.name for model in self._catalog]
        return plan_columns(fields, served, self._catalog.plan, self._catalog.second)

    def _states(self) -> list[ReviewStatus]:
        """The newest first."""
        states = []
        for id in self._held(current_tenant.get()):
            with contextlib.suppress(NoReviewError, DamagedError):
                states.append(self._open(id)[1])
        return sorted(states, key=lambda state: state.created_at, reverse=True)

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
        entries = await self._collections.entries(with_metadata=bool(request.where))
        if request.document_ids:
            ids = list(dict.fromkeys(request.document_ids))
            if missing := [id for id in ids if id not in entries]:
                raise NoDocumentError(missing[0][:200])
        else:
            members = (id for id in entries if entries[id].collection == request.collection)
            if not (ids := sorted(members, key=lambda id: entries[id].name or id)):
                name = (request.collection or "")[:200]
                raise NotFoundError(f"There is no collection {name!r}. Add a document to it.")
        found, warnings = matching({id: entries[id] for id in ids}, request.where)
        if not found:
            raise InputError(
                " ".join(["No document has the metadata that `where` asks for.", *warnings])
            )
        return {id: entry.name or id for id, entry in found.items()}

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

    def _counts(self, id: str) -> ReviewCounts:
        table = self._table(id, is_use=False)
        cells = [cell for row in table.rows for cell in row.cells.values()]
        unsure, checked = sum(x.status == "unsure" for x in cells), sum(x.checked for x in cells)
        counts = {"fields": list(table.fields), "unsure": unsure, "checked": checked}
        return ReviewCounts.model_validate(dict(table) | counts)

    def _table(self, id: str, is_use: bool = True) -> ReviewReply:
        review, state = self._open(id)
        if not (order := review.order()):
            raise NoReviewError(id)
        rows = []
        for (document, name), held in zip(
            order.names.items(), review.rows(list(order.names)), strict=True
        ):
            if record := held and review.brought_up_to_date(held):
                rows.append(with_corrections(order.fields, record.row, record.corrections))
            else:
                rows.append(Row(file=name, document_id=document, error=_UNREVIEWED[state.status]))
        if is_use:
            review.touch()
        return ReviewReply(**dict(state), fields=order.fields, rows=rows)
