"""Extracts the text of stored files that are not plain text, a turn at a time."""

import logging
import math
import time
from asyncio import to_thread
from dataclasses import replace
from itertools import islice
from typing import Any

from unabridged.config.settings import Settings
from unabridged.files.content import Content
from unabridged.files.extraction import Progress, extract
from unabridged.server.documents import saved
from unabridged.server.documents.documents import Documents
from unabridged.server.documents.receiver import APPEND_SIZE
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.text import read_blocks
from unabridged.store.base import Addition, Changes, Store
from unabridged_client.errors import (
    NoDocumentError,
    StoreFullError,
    TemporaryError,
    UnabridgedError,
    cause_of,
)
from unabridged_client.text.checks import is_blank

SAVE_SECONDS = 1.0  # between saves of the pages that are done
TURN_SECONDS = 5.0  # of pages, before a file makes way for one that waits
TURN_STARTS = 2  # or this many times what it took to get going, so that most of a turn is work

_AT_ONCE = 2

logger = logging.getLogger(__name__)


class _TurnOverError(Exception):
    pass


class Extractions:
    def __init__(self, store: Store, documents: Documents, settings: Settings) -> None:
        self._store = store
        self._documents = documents
        self._limits = settings.file_limits
        self._slots = Turns(lambda: _AT_ONCE)

    async def take(self, document: DocumentRecord) -> None:
        """Store a file's text, or why it has none, or more of its pages if another file waits."""
        async with self._slots.taken():
            try:
                await self._extract(document)
            except _TurnOverError:
                return
            except StoreFullError as error:
                self._documents.announce(document.id, error)
                raise
        self._documents.announce(document.id)

    async def _extract(self, document: DocumentRecord) -> None:
        turn = _Turn(self._store, self._slots, document)
        try:
            content = await to_thread(self._parse, turn)
            await to_thread(self._keep, turn.document, content)
        except (NoDocumentError, TemporaryError, _TurnOverError):
            raise
        except Exception as error:
            if not isinstance(error, UnabridgedError):
                logger.exception("Document %s could not be extracted.", document.id)
            latest = await self._documents.get(document.id)
            if latest.status == "extracting":
                await to_thread(self._end, latest, error=cause_of(error))
        finally:
            turn.is_dropped = True

    def _parse(self, turn: "_Turn") -> Content:
        document = turn.document
        data = b"".join(read_blocks(self._store, document, 0, document.size))
        return extract(data, document.decoding.encoding, self._limits, turn.resume(), turn.watch)

    def _keep(self, document: DocumentRecord, content: Content) -> None:
        """What an earlier try stored of the text is kept."""
        data = content.text.encode()
        stored = read_blocks(self._store, document, document.own_start, document.own_size, "text")
        if not data.startswith(b"".join(stored)):  # another version began it; nobody has seen that
            document = document.without_text()
        for start in range(document.own_size - document.own_start, len(data), APPEND_SIZE):
            document = self._add_text(document, data[start : start + APPEND_SIZE])
        self._store.trim(document.id)
        self._end(
            document,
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

    def _add_text(self, document: DocumentRecord, data: bytes) -> DocumentRecord:
        addition = Addition("text", document.own_size, data)
        return _commit(self._store, document, [addition], own_size=document.own_size + len(data))

    def _end(self, document: DocumentRecord, **fields: Any) -> None:
        """The saved pages go in the same write, so no crash can leave them behind."""
        _commit(self._store, document, saved.deleting(document), num_saved=0, **fields)


class _Turn:
    """Saves pages as they are done, in the parser's thread, and says when to stop."""

    def __init__(self, store: Store, slots: Turns, document: DocumentRecord) -> None:
        self.document = document
        self.is_dropped = False  # nobody waits for the thread any more
        self._slots = slots
        self._store = store
        self._progress = Progress(share=document.progress)
        self._num_seen = self._num_stored = 0  # pages
        self._began_at = self._saved_at = time.monotonic()
        self._ends_at = math.inf

    def resume(self) -> Progress:
        self._progress.pages = saved.load_pages(self._store, self.document)
        self._num_seen = self._num_stored = len(self._progress.pages)
        return self._progress

    def watch(self) -> None:
        if self.is_dropped:
            raise _TurnOverError
        now, pages = time.monotonic(), self._progress.pages
        # Only between pages, or one that takes longer than a turn would never end.
        is_between, self._num_seen = len(pages) > self._num_seen, len(pages)
        if is_between and self._ends_at == math.inf:
            self._ends_at = now + max(TURN_SECONDS, TURN_STARTS * (now - self._began_at))
        is_over = is_between and self._slots.is_wanted and now >= self._ends_at
        if len(pages) > self._num_stored and (is_over or now - self._saved_at >= SAVE_SECONDS):
            row = saved.saving(self.document, dict(islice(pages.items(), self._num_stored, None)))
            fields = {"num_saved": self.document.num_saved + 1, "progress": self._progress.share}
            self.document = _commit(self._store, self.document, [row], **fields)
            self._num_stored, self._saved_at = len(pages), now
        if is_over:
            raise _TurnOverError


def _commit(
    store: Store, document: DocumentRecord, changes: Changes, **fields: Any
) -> DocumentRecord:
    changed = document.model_copy(update=fields)
    version = store.append(document.id, changed.dump(), document.version, changes, document.ttl)
    if version is None:
        raise TemporaryError("Another ingress is extracting this file.")
    return changed.model_copy(update={"version": version})
