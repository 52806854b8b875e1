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

from unabridged.server.documents.documents import Documents
from unabridged.server.notifier import COLLECTIONS, Notifier, wait
from unabridged.server.peers import Peers
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import Entry
from unabridged.server.search.feed import Feed
from unabridged.server.search.indexed import Indexed
from unabridged.server.sharing.tenant import current_tenant
from unabridged_client.concurrency import each
from unabridged_client.errors import NoDocumentError, TemporaryError, UnabridgedError, cause_of
from unabridged_model.text.passages import Passage

if TYPE_CHECKING:
    from unabridged.server.search.index import SearchIndex

LOOK_SECONDS = 10.0  # between looks for what another process has changed
TIDY_SECONDS = 120.0  # between clearings of deleted passages off the disk

_RETRY_SECONDS = 1.0
_AT_ONCE = 4  # documents whose passages are being encoded
_TURN = 16  # documents of one collection that move on, before the next collection's do

logger = logging.getLogger(__name__)


class Indexer:
    def __init__(
        self,
        collections: Collections,
        documents: Documents,
        feed: Feed,
        peers: Peers,
        notifier: Notifier,
    ) -> None:
        self._collections = collections
        self._documents = documents
        self._feed = feed
        self._peers = peers
        self._notifier = notifier

    async def run(self) -> None:
        """Work until cancelled. Each tenant has a loop of its own, so none waits for another."""
        async with asyncio.TaskGroup() as loops:
            for tenant in self._collections.tenants:
                loops.create_task(self._follow(tenant))
            dropped_at = time.monotonic()
            while True:
                await asyncio.sleep(min(LOOK_SECONDS, TIDY_SECONDS))
                if time.monotonic() - dropped_at > TIDY_SECONDS:
                    dropped_at = time.monotonic()
                    with contextlib.suppress(TemporaryError, OSError):
                        await self._collections.drop_unused_indexes()

    async def _follow(self, tenant: str) -> None:
        current_tenant.set(tenant)
        tidied_at = time.monotonic()
        while True:
            notice, is_busy = self._notifier.listen(COLLECTIONS), True
            idle: set[str] = set()  # documents that had nothing to add, since that notice
            try:
                while is_busy:
                    if is_tidying := time.monotonic() - tidied_at > TIDY_SECONDS:
                        tidied_at = time.monotonic()
                    is_busy = await self._round(idle, is_tidying)
            except Exception as error:
                is_expected = isinstance(error, UnabridgedError)
                logger.warning("Indexing is waiting. %s", cause_of(error), exc_info=not is_expected)
                asyncio.get_running_loop().call_later(
                    _RETRY_SECONDS, self._notifier.wake, COLLECTIONS
                )
            await wait(notice, LOOK_SECONDS)

    async def _round(self, idle: set[str], is_tidying: bool) -> bool:
        """Give each of a tenant's collections a turn, and say whether any has more to do."""
        living: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        for id, entry in (await self._collections.entries()).items():
            if entry.collection:
                living[entry.collection][id] = entry
        is_busy = False
        for name, members in living.items():
            index = await self._collections.index(name)
            if gone := (await to_thread(index.contents)).keys() - members.keys():
                # Another ingress may have added them since the list was made.
                await to_thread(index.remove, gone - (await self._collections.entries()).keys())
            is_busy |= await self._turn(index, members, idle, is_tidying)
        return is_busy

    async def _turn(
        self, index: "SearchIndex", members: dict[str, Entry], idle: set[str], is_tidying: bool
    ) -> bool:
        held = await to_thread(index.contents)
        for entry in members.values() if is_tidying else ():
            entry.fault = None  # its cause, such as a full quota, may have passed
        waiting = [
            id
            for id, entry in members.items()
            if not (held.get(id, Indexed()).is_whole or entry.fault or id in idle)
        ][:_TURN]

        async def following(id: str) -> tuple[Sequence[Passage], Indexed]:
            try:
                document, own = await self._documents.get(id), held.get(id, Indexed())
                async with self._peers.lease(f"encode {id}") as is_ours:
                    return await self._feed.following(document, own, index.last, is_ours)
            except NoDocumentError:
                pass
            except TemporaryError:
                raise
            except Exception as error:
                members[id].fault = cause_of(error)
            return (), Indexed()

        found = dict(zip(waiting, await each(following, waiting, _AT_ONCE), strict=True))
        idle.update(id for id, (passages, _) in found.items() if not passages)
        if any(passages for passages, _ in found.values()):
            self._peers.tell(COLLECTIONS)  # they may be waiting for these vectors
            await to_thread(index.add, found)
        await to_thread(index.optimise, is_busy=bool(waiting), is_tidying=is_tidying)
        return bool(waiting)
