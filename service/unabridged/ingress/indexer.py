"""Keeps each collection's index in step with its documents, in the background.

It remembers nothing that matters: each round compares the index with the store, so the same work
rebuilds an index after a crash, a loss or a change of model.
"""

import asyncio
import contextlib
import logging
import time
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from unabridged.errors import NoDocumentError, TemporaryError, cause_of
from unabridged.ingress.collections import Collections, Entry
from unabridged.ingress.concurrency import each
from unabridged.ingress.documents import Documents
from unabridged.ingress.notifier import COLLECTIONS, Notifier
from unabridged.ingress.passages import Passages
from unabridged.state.records import Indexed
from unabridged_model.errors import UnabridgedError
from unabridged_model.text.passages import Passage

if TYPE_CHECKING:
    from unabridged.store.search_index import SearchIndex

LOOK_SECONDS = 10.0  # between looks for what another process has changed
TIDY_SECONDS = 120.0  # between clearings of deleted passages off the disk

_RETRY_SECONDS = 1.0
_AT_ONCE = 4  # documents whose passages are being encoded
_TURN = 16  # documents of one collection that move on, before the next collection's do

logger = logging.getLogger(__name__)


class Indexer:
    def __init__(
        self, collections: Collections, documents: Documents, passages: Passages, notifier: Notifier
    ) -> None:
        self._collections = collections
        self._documents = documents
        self._passages = passages
        self._notifier = notifier
        self._idle: set[str] = set()  # documents that had nothing to add, since the last notice
        self._tidied_at = time.monotonic()

    async def run(self) -> None:
        """Work until cancelled."""
        while True:
            notice = self._notifier.listen(COLLECTIONS)
            try:
                while await self._round():
                    pass
            except Exception as error:
                is_expected = isinstance(error, UnabridgedError)
                logger.warning("Indexing is waiting. %s", cause_of(error), exc_info=not is_expected)
                asyncio.get_running_loop().call_later(
                    _RETRY_SECONDS, self._notifier.notify, COLLECTIONS
                )
            self._idle.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(notice.wait(), LOOK_SECONDS)

    async def _round(self) -> bool:
        """Give each collection a turn, and say whether any has more to do."""
        if is_tidying := time.monotonic() - self._tidied_at > TIDY_SECONDS:
            self._tidied_at = time.monotonic()
        living: defaultdict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)
        for tenant in self._collections.tenants:
            for id, entry in (await self._collections.entries(tenant)).items():
                if entry.collection:
                    living[tenant, entry.collection][id] = entry
        if is_tidying:
            await self._collections.drop_indexes_but(living)
        is_busy = False
        for collection, members in living.items():
            index = await self._collections.index(*collection)
            is_busy |= await self._turn(index, members, is_tidying)
        return is_busy

    async def _turn(
        self, index: "SearchIndex", members: dict[str, Entry], is_tidying: bool
    ) -> bool:
        held = await to_thread(index.contents)
        await to_thread(index.remove, held.keys() - members.keys())
        for entry in members.values() if is_tidying else ():
            entry.fault = None  # its cause, such as a full quota, may have passed
        waiting = [
            id
            for id, entry in members.items()
            if not (held.get(id, Indexed()).is_whole or entry.fault or id in self._idle)
        ][:_TURN]

        async def following(id: str) -> tuple[Sequence[Passage], Indexed]:
            try:
                document = await self._documents.get(id)
                return await self._passages.following(document, held.get(id, Indexed()), index.last)
            except NoDocumentError:
                pass
            except TemporaryError:
                raise
            except Exception as error:
                members[id].fault = cause_of(error)
            return (), Indexed()

        found = dict(zip(waiting, await each(following, waiting, _AT_ONCE), strict=True))
        self._idle.update(id for id, (passages, _) in found.items() if not passages)
        await to_thread(index.add, found)
        await to_thread(index.optimise, is_busy=bool(waiting), is_tidying=is_tidying)
        return bool(waiting)
