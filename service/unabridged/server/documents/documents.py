"""The life of a document: created, used, deleted."""

import asyncio
import contextlib
import hashlib
import logging
import re
import secrets
import time
from asyncio import to_thread
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from unabridged.config.settings import Settings
from unabridged.files.decoding import VERBATIM, Decoding
from unabridged.server.notifier import AGENDA, COLLECTIONS, Notifier, wait
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.state import text
from unabridged.server.state.records import DocumentRecord, ForwardRecord
from unabridged.server.state.text import StoredText
from unabridged.store.base import RECORD, UNCOUNTED, Store
from unabridged.store.record import digest
from unabridged_client.errors import (
    DamagedError,
    InputError,
    NoDocumentError,
    StoreFullError,
    TemporaryError,
    TooLargeError,
)
from unabridged_client.schema.documents import DocumentList, DocumentOptions, Outcome

_FORWARD, _FORWARD_TTL = "forward-", 3600  # before an id; seconds
_LONGEST_KEEP = 1000  # seconds
_ID = re.compile(r"[0-9a-f]{32}")
REUSED_KEY = "This Idempotency-Key was used for a different request. Choose a new key."

logger = logging.getLogger(__name__)


def new_id() -> str:
    return secrets.token_hex(16)


class _ExtractionWait:
    error: StoreFullError | None = None


class Documents:
    def __init__(self, store: Store, settings: Settings, notifier: Notifier) -> None:
        self._store = store
        self._settings = settings
        self._notifier = notifier
        self._waits: WeakValueDictionary[str, _ExtractionWait] = WeakValueDictionary()

    async def create(
        self,
        id: str,
        tenant: str | None,
        options: DocumentOptions,
        *,
        length: int | None = None,
        metadata: str = "",
        key: str | None = None,
        origin: str = "",
        decoding: Decoding = VERBATIM,
        placed: Mapping[str, object] = {},
    ) -> DocumentRecord:
        """Make an empty document, or return the one that an earlier try with this `key` made."""
        self.check_ttl(ttl := options.ttl or self._settings.document_ttl)
        self.check_size(length or 0)
        draft = DocumentRecord(
            id=id,
            created_at=datetime.now(UTC),
            ttl=ttl,
            tenant=tenant,
            length=length,
            metadata=metadata,
            origin=origin,
            name=options.name,
            collection=options.collection,
            properties=options.metadata,
            checksum=options.checksum,
            kind="text" if decoding.is_verbatim else None,
            decoding=decoding,
        ).model_copy(update=placed)
        alias = digest(tenant, key) if key else ""
        record = draft.dump()
        id = await to_thread(self._store.create, id, record, ttl, tenant=tenant, alias=alias)
        if id == draft.id and len(record) > UNCOUNTED:
            await to_thread(self._store.charge, id, len(record) - UNCOUNTED)
        document = await (self.get if id == draft.id else self.confirmed)(id)
        if document.origin != origin or len({length, document.length} - {None}) > 1:
            raise InputError(REUSED_KEY)
        return document

    async def open(self, id: str) -> DocumentRecord:
        """A document as a user may see it: another tenant's does not exist."""
        document = await self._forwarded(id)
        if document.tenant != current_tenant.get():
            raise NoDocumentError(id)
        return document

    async def use(self, id: str) -> DocumentRecord:
        """A document that is about to be read: with its text extracted, and its expiry put off."""
        document = await self.extracted(await self.open(id))
        await self.touch(document)
        return document

    async def get(self, id: str) -> DocumentRecord:
        [row] = (
            await to_thread(self._store.get, id, "status", [RECORD])
            if _ID.fullmatch(id)
            else [None]
        )
        if not row:
            raise NoDocumentError(id)
        return DocumentRecord.load(row)

    async def forward(self, id: str, to: DocumentRecord, outcome: Outcome) -> None:
        """Remove an upload. For a while its id leads to a document that was there before."""
        record = ForwardRecord(document=to.id, outcome=outcome).dump()
        await to_thread(
            self._store.create, _FORWARD + id, record, _FORWARD_TTL, tenant=None, alias=id
        )
        await self.remove(id)

    async def remove(self, id: str) -> bool:
        existed = await to_thread(self._store.delete, id)
        self._notifier.notify(id, COLLECTIONS)
        return existed

    async def change(self, document: DocumentRecord, **changes: object) -> DocumentRecord:
        """Of its record alone, whatever else has changed meanwhile."""
        while True:
            record = document.model_copy(update=changes)
            arguments = record.id, record.dump(), record.version, (), record.ttl
            if version := await to_thread(self._store.append, *arguments):
                self._notifier.notify(record.id, AGENDA, COLLECTIONS)
                return record.model_copy(update={"version": version})
            document = await self.get(document.id)

    async def _forwarded(self, id: str) -> DocumentRecord:
        try:
            return await self.get(id)
        except NoDocumentError:
            with contextlib.suppress(NoDocumentError):
                for row in await to_thread(self._store.get, _FORWARD + id[:32], "status", [RECORD]):
                    if row and _ID.fullmatch(id):
                        forward = ForwardRecord.load(row)
                        document = await self._forwarded(forward.document)
                        return document.model_copy(update={"outcome": forward.outcome})
            raise

    async def confirmed(self, id: str) -> DocumentRecord:
        """As `get`, for a reply that acknowledges bytes which an earlier request wrote."""
        if not (row := await to_thread(self._store.confirm, id)):
            raise NoDocumentError(id)
        return DocumentRecord.load(row)

    async def touch(self, document: DocumentRecord) -> None:
        """Start its time to live again. That never undoes a `keep`."""
        if document.ttl > _LONGEST_KEEP or await self._seconds_left(document.id) < document.ttl:
            await to_thread(self._store.touch, document.id, document.ttl)

    async def keep(self, id: str, ttl: float, seconds: float) -> None:
        """See that a document or a review does not expire for this long, while work on it waits."""
        if await self._seconds_left(id) < seconds:
            await to_thread(self._store.touch, id, max(ttl, 1.5 * seconds))

    async def _seconds_left(self, id: str) -> float:
        return await to_thread(self._store.expiry, id) - time.time()

    async def expiry(self, document: DocumentRecord) -> datetime:
        try:
            return datetime.fromtimestamp(await to_thread(self._store.expiry, document.id), UTC)
        except NoDocumentError:  # it has just given way to another
            with contextlib.suppress(NoDocumentError):
                return await self.expiry(await self._forwarded(document.id))
            return datetime.now(UTC)

    async def page(self, ids: Sequence[str], limit: int) -> DocumentList:
        """The first `limit` of these."""
        summaries = []
        for id in ids[:limit]:
            try:
                summaries.append((await self.get(id)).summary())
            except NoDocumentError:
                continue
            except DamagedError as error:  # it is listed, so that it can be deleted
                stub = DocumentRecord(id=id, created_at=datetime.now(UTC), ttl=0, error=str(error))
                summaries.append(stub.summary())
        return DocumentList(documents=summaries, next=ids[limit - 1] if ids[limit:] else None)

    async def delete(self, id: str) -> None:
        try:
            collection = (document := await self.open(id)).collection
            if document.id != id:  # an upload that added nothing takes nothing with it
                id, collection = _FORWARD + id, None
        except DamagedError:  # its record cannot say whose it is, but its tenant's list can
            collection = None
            if id not in await to_thread(self._store.documents, current_tenant.get(), id[:-1], 16):
                raise NoDocumentError(id) from None
        if not await to_thread(self._store.delete, id):
            raise NoDocumentError(id)
        self._notifier.notify(id, *[COLLECTIONS] * bool(collection))

    async def extracted(self, document: DocumentRecord) -> DocumentRecord:
        """The document, once no extraction is under way."""
        document = await self.awaited(document, self._settings.deadline)
        if document.status == "extracting":
            raise TemporaryError(
                f"The file's text has yet to be extracted: {document.progress:.0%} is done. "
                "Try again later."
            )
        return document

    async def awaited(self, document: DocumentRecord, seconds: float) -> DocumentRecord:
        """The same, or as it is when the time is up."""
        waiting = self._waits.setdefault(id := document.id, _ExtractionWait())
        outcome = document.outcome
        ends_at = time.monotonic() + seconds
        while document.status == "extracting" and time.monotonic() < ends_at:
            if waiting.error:
                raise waiting.error
            notice = self._notifier.listen(document.id)
            if (document := await self._forwarded(id)).status == "extracting":
                await wait(notice)
        return document.model_copy(update={"outcome": outcome}) if outcome else document

    def announce(self, id: str, error: StoreFullError | None = None) -> None:
        """Tell those who wait that an extraction has ended, or why the store cannot say so."""
        if waiting := self._waits.pop(id, None):
            waiting.error = error
        self._notifier.notify(id, COLLECTIONS)

    async def text(self, document: DocumentRecord) -> str:
        """All that it has now, with no wait for more."""
        return await to_thread("".join, StoredText(self._store, document, True).chunks(0))

    async def sha256(self, document: DocumentRecord) -> str:
        """Of its bytes."""
        hashed = hashlib.sha256()
        await to_thread(
            list, map(hashed.update, text.read_blocks(self._store, document, 0, document.size))
        )
        return hashed.hexdigest()

    async def stored_text(self, document: DocumentRecord) -> StoredText:
        """Lost bytes are reported now, before any of the text is read."""
        document = await self.extracted(document)
        document.check_has_text()
        stored = self.text_so_far(document)
        await to_thread(stored.check)
        await self.touch(document)
        return stored

    def text_so_far(self, document: DocumentRecord) -> StoredText:
        return StoredText(self._store, document, document.is_complete)

    async def discard(self, id: str, after: asyncio.Future[DocumentRecord] | None = None) -> None:
        """Delete a document that nobody knows of, even if the caller is being cancelled."""

        async def delete() -> None:
            if after:
                await asyncio.wait([after])
            try:
                await to_thread(self._store.delete, id)
            except TemporaryError as error:
                logger.warning("Document %s is left to expire. %s", id, error)

        await asyncio.shield(delete())

    def check_ttl(self, ttl: int) -> None:
        if ttl > self._settings.max_document_ttl:
            raise InputError(f"`ttl` is over the limit of {self._settings.max_document_ttl} s.")

    def check_size(self, size: int) -> None:
        if size > self._settings.max_document_size:
            limit = self._settings.max_document_size.human_readable(separator=" ")
            raise TooLargeError(f"The document is larger than the limit of {limit}. Split it.")
