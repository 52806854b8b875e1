"""Extracts the text of stored files that are not plain text."""

import logging
from asyncio import to_thread
from dataclasses import replace
from typing import Any

from unabridged.config.settings import Settings
from unabridged.files.content import Content
from unabridged.files.extraction import extractor
from unabridged.server.documents.documents import APPEND_SIZE, Documents
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.text import read_blocks
from unabridged.store.base import Addition, Store
from unabridged_client.errors import (
    NoDocumentError,
    StoreFullError,
    TemporaryError,
    UnabridgedError,
    cause_of,
)
from unabridged_client.text.checks import is_blank

_AT_ONCE = 2

logger = logging.getLogger(__name__)


class Extractions:
    def __init__(self, store: Store, documents: Documents, settings: Settings) -> None:
        self._store = store
        self._documents = documents
        self._limits = settings.file_limits
        self._slots = Turns(lambda: _AT_ONCE)

    async def finish(self, document: DocumentRecord) -> DocumentRecord:
        """Store a file's text, or why it has none. What an earlier try stored is kept."""
        async with self._slots.taken():
            try:
                document = await self._extract(document)
            except StoreFullError as error:
                self._documents.announce(document.id, error)
                raise
        self._documents.announce(document.id)
        return document

    async def _extract(self, document: DocumentRecord) -> DocumentRecord:
        try:
            data = await to_thread(b"".join, read_blocks(self._store, document, 0, document.size))
            with extractor(document.decoding.encoding, self._limits) as extract:
                content = await to_thread(extract, data)
            return await to_thread(self._keep, document, content)
        except (NoDocumentError, TemporaryError):
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("Document %s could not be extracted.", document.id)
            latest = await self._documents.get(document.id)
            if latest.status != "extracting":
                return latest
            return await to_thread(self._append, latest, b"", error=cause_of(error))

    def _keep(self, document: DocumentRecord, content: Content) -> DocumentRecord:
        data = content.text.encode()
        stored = read_blocks(self._store, document, document.own_start, document.own_size, "text")
        if not data.startswith(b"".join(stored)):  # another version began it; nobody has seen that
            document = document.without_text()
        for start in range(document.own_size - document.own_start, len(data), APPEND_SIZE):
            document = self._append(document, data[start : start + APPEND_SIZE])
        self._store.trim(document.id)
        return self._append(
            document,
            b"",
            is_packed=False,
            kind=content.format,
            decoding=replace(document.decoding, encoding=content.encoding),
            num_pages=content.num_pages,
            ocr_pages=tuple(content.ocr_pages),
            unread=tuple(content.warnings),
            unread_kinds=tuple(each.kind for each in content.caveats),
            num_chars=len(content.text),
            is_blank=is_blank(content.text),
            has_pages="\f" in content.text,
        )

    def _append(self, document: DocumentRecord, data: bytes, **changes: Any) -> DocumentRecord:
        grown = document.model_copy(update={"own_size": document.own_size + len(data)} | changes)
        additions = [Addition("text", document.own_size, data)] if data else []
        version = self._store.append(
            document.id, grown.dump(), document.version, additions, document.ttl
        )
        if version is None:
            raise TemporaryError("Another ingress is extracting this file.")
        return grown.model_copy(update={"version": version})
