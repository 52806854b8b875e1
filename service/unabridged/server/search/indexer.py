"""Keeps each collection's index in step with its documents, in the background.

It remembers nothing that matters: each round compares the index with the store, so the same work
rebuilds an index after a crash, a loss or a change of model.
"""

import asyncio
import contextlib
import logging
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Iterator, Sequence

from unabridged.server.documents.documents import Documents
from unabridged.server.notifier import COLLECTIONS, Notifier, wait
from unabridged.server.peers import Peers
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import Entry
from unabridged.server.search.feed import Feed
from unabridged.server.search.index import SearchIndex, UnusableIndexError
from unabridged.server.search.indexed import Indexed
from unabridged.server.sharing.tenant import current_tenant
from unabridged_client.concurrency import each
from unabridged_client.errors import NoDocumentError, TemporaryError, UnabridgedError, cause_of
from unabridged_model.text.passages import Passage

LOOK_SECONDS = 10.0  # between looks for what another process has changed
TIDY_SECONDS = 60.0  # between clearings of deleted passages off the disk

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
            while True:
                with _patiently("Clearing the indexes"):
                    await self.tidy()
                await asyncio.sleep(TIDY_SECONDS)

    async def tidy(self) -> None:
        """Clear what is gone off the disk. It waits for no model, as indexing may have to."""
        await self._collections.drop_unused_indexes()
        for tenant in self._collections.tenants:
            for name, members in (await self._living(tenant)).items():
                for entry in members.values():
                    entry.fault = None  # its cause, such as a full quota, may have passed
                index = self._collections.index(name, tenant)
                with _patiently("Clearing an index"):
                    if gone := (await to_thread(index.contents)).keys() - members.keys():
                        # They may have been added since the list was made.
                        gone -= (await self._collections.entries(tenant)).keys()
                        await to_thread(index.remove, gone)
                index.rest()

    async def _follow(self, tenant: str) -> None:
        current_tenant.set(tenant)
        while True:
            notice, pause = self._notifier.listen(COLLECTIONS), _RETRY_SECONDS
            idle: set[str] = set()  # documents that had nothing to add, since that notice
            faults: dict[str, UnusableIndexError] = {}  # by collection, since that notice
            with _patiently("Indexing"):
                while await self._round(tenant, idle, faults):
                    pass
                for fault in faults.values():
                    raise fault
                pause = LOOK_SECONDS
            await wait(notice, pause)

    async def _living(self, tenant: str) -> dict[str, dict[str, Entry]]:
        living: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        for id, entry in (await self._collections.entries(tenant)).items():
            if entry.collection:
                living[entry.collection][id] = entry
        return living

    async def _round(
        self, tenant: str, idle: set[str], faults: dict[str, UnusableIndexError]
    ) -> bool:
        """Give each of a tenant's collections a turn, and say whether any has more to do."""
        is_busy = False
        for name, members in (await self._living(tenant)).items():
            try:
                if name not in faults:
                    is_busy |= await self._turn(self._collections.index(name), members, idle)
            except UnusableIndexError as error:
                faults[name] = error
        return is_busy

    async def _turn(self, index: SearchIndex, members: dict[str, Entry], idle: set[str]) -> bool:
        held = await to_thread(index.contents)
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
        elif not waiting:
            index.fault = None  # what could not be added is gone, or another ingress has added it
        return bool(waiting)


@contextlib.contextmanager
def _patiently(work: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_expected = isinstance(error, UnabridgedError)
        logger.warning("%s is waiting. %s", work, cause_of(error), exc_info=not is_expected)
