"""A document's bytes, stored as they arrive."""

import asyncio
import contextlib
import math
from asyncio import to_thread
from collections.abc import AsyncIterable, AsyncIterator

from unabridged.config.settings import Settings
from unabridged.server.documents.documents import REUSED_KEY, Documents, new_id
from unabridged.server.notifier import AGENDA, COLLECTIONS, Notifier
from unabridged.server.state import text
from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import Addition, Store
from unabridged_client.errors import BadRequestError, ConflictError, InputError, TooLargeError
from unabridged_client.schema.documents import DocumentOptions

APPEND_SIZE = 256 * 1024  # the most bytes in one write, so that none holds the store up


async def chunks_of(data: bytes) -> AsyncIterator[bytes]:
    yield data


class Receiver:
    def __init__(
        self, store: Store, documents: Documents, settings: Settings, notifier: Notifier
    ) -> None:
        self._store = store
        self._documents = documents
        self._settings = settings
        self._notifier = notifier

    async def receive(
        self,
        document: DocumentRecord,
        offset: int,
        chunks: AsyncIterable[bytes],
        *,
        is_all: bool = False,
    ) -> DocumentRecord:
        """Store bytes as they arrive. Those before `document.size` are a retry, and must match."""
        async for chunk in chunks:
            for start in range(0, len(chunk), APPEND_SIZE):
                data = chunk[start : start + APPEND_SIZE]
                if repeated := data[: document.size - offset]:
                    end = offset + len(repeated)
                    known = await to_thread(text.read_exactly, self._store, document, offset, end)
                    if repeated != known:
                        raise InputError(REUSED_KEY)
                if fresh := data[len(repeated) :]:
                    if is_all and document.has_all_bytes:
                        raise InputError(REUSED_KEY)
                    document = await self._append(document, fresh, document.length)
                offset += len(data)
        if is_all and offset != document.size:
            raise InputError(REUSED_KEY)
        return await self.declare_length(document, offset) if is_all else document

    async def declare_length(self, document: DocumentRecord, length: int) -> DocumentRecord:
        if length == document.length:
            return document
        if document.length is not None or length < document.size:
            known = document.size if document.length is None else document.length
            raise BadRequestError(f"The length cannot become {length}: it is {known} already.")
        return await self._append(document, b"", length)

    @contextlib.asynccontextmanager
    async def transient(self, content: str) -> AsyncIterator[DocumentRecord]:
        """A document for one request. Its expiry covers a process that dies meanwhile."""
        data, id = content.encode(), new_id()
        ttl = min(math.ceil(self._settings.deadline) + 60, self._settings.max_document_ttl)
        creating = asyncio.ensure_future(
            self._documents.create(id, None, DocumentOptions(ttl=ttl), length=len(data))
        )
        try:
            yield await self.receive(await asyncio.shield(creating), 0, chunks_of(data))
        finally:
            await self._documents.discard(id, after=creating)

    async def _append(
        self, document: DocumentRecord, data: bytes, length: int | None
    ) -> DocumentRecord:
        if not document.error:
            document = await to_thread(self._append_now, document, data, length)
            self._notifier.notify(document.id, AGENDA, *[COLLECTIONS] * bool(document.collection))
        if document.error:
            raise InputError(document.error)
        return document

    def _append_now(
        self, document: DocumentRecord, data: bytes, length: int | None
    ) -> DocumentRecord:
        size = document.size + len(data)
        self._documents.check_size(length or size)
        if length is not None and size > length:
            raise TooLargeError(f"These bytes go past the document's length, {length} bytes.")
        document = text.reconsider(self._store, document, data)
        grown = document.model_copy(update={"size": size, "length": length})
        additions = [Addition("bytes", document.size, data)]
        if not document.is_packed:
            start = document.decoding.num_bytes
            held = text.read_exactly(self._store, document, start, document.size)
            grown, own = text.extend(grown, held + data)
            self._documents.check_size(grown.text_size)
            additions += [Addition("text", document.own_size, own)] if own else []
        version = self._store.append(
            document.id, grown.dump(), document.version, additions, document.ttl
        )
        if version is None:
            raise ConflictError(
                "Another request appended to this document first. Ask for its offset and resume."
            )
        if grown.has_all_bytes:
            self._store.trim(document.id)
        return grown.model_copy(update={"version": version})
