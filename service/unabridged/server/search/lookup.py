"""Looking in a collection's index."""

import contextlib
from asyncio import to_thread
from collections.abc import Mapping

from unabridged.engine.steps import Found, LookUp
from unabridged.files.content import listing
from unabridged.server.documents.documents import Documents
from unabridged.server.notifier import COLLECTIONS, Notifier
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import Entry, matching
from unabridged.server.search.indexed import Indexed
from unabridged_client.errors import NoDocumentError, NotFoundError, TemporaryError
from unabridged_client.schema.search import CollectionStatus

_MAX_FAULTS = 5


class Lookup:
    def __init__(self, documents: Documents, collections: Collections, notifier: Notifier) -> None:
        self._documents = documents
        self._collections = collections
        self._notifier = notifier

    async def status(self, name: str) -> CollectionStatus:
        return _status(name, *await self._collection(name))

    async def find(self, step: LookUp) -> Found:
        name = step.collection.name
        members, held = await self._collection(name, with_metadata=bool(step.collection.where))
        wanted, warnings = matching(members, step.collection.where)
        status, index = _status(name, wanted, held), await self._collections.index(name)
        only = wanted.keys() & held.keys()
        narrowed = None if only == held.keys() else only
        hits = [
            await to_thread(index.search, *query, step.count, narrowed) if only else []
            for query in step.queries
        ]
        documents = {}
        for id in sorted({hit.document for own in hits for hit in own} & only):
            with contextlib.suppress(NoDocumentError):  # it has just expired, or been deleted
                documents[id] = await self._documents.open(id)
        hits = [[hit for hit in own if hit.document in documents] for own in hits]
        return Found(
            hits,
            status.documents,
            status.indexed,
            status.passages,
            [*warnings, *status.warnings],
            documents,
        )

    async def _collection(
        self, name: str, with_metadata: bool = False
    ) -> tuple[dict[str, Entry], Mapping[str, Indexed]]:
        if not (members := await self._collections.members(name, with_metadata=with_metadata)):
            raise NotFoundError(f"There is no collection {name[:200]!r}. Add a document to it.")
        index = await self._collections.index(name)
        try:
            return members, await to_thread(index.contents)
        except TemporaryError:  # it was lost, and has started again
            self._notifier.notify(COLLECTIONS)
            return members, {}


def _status(
    name: str, members: Mapping[str, Entry], held: Mapping[str, Indexed]
) -> CollectionStatus:
    own = [held.get(id, Indexed()) for id in members]
    faults = [f"{x.name or id} is not indexed. {x.fault}" for id, x in members.items() if x.fault]
    num_indexed = sum(each.is_whole for each in own)
    waiting = len(members) - num_indexed - len(faults)
    partial = [entry.name or id for id, entry in members.items() if not entry.is_whole]
    share = f"{len(partial):,} of {len(members):,} documents"
    unread = f"Parts of {share} were not read: {listing(partial)}."
    return CollectionStatus(
        name=name,
        documents=len(members),
        indexed=num_indexed,
        failed=len(faults),
        passages=sum(each.num_passages for each in own),
        warnings=[f"{waiting:,} of {len(members):,} documents are not yet indexed."] * (waiting > 0)
        + faults[:_MAX_FAULTS]
        + [unread] * bool(partial),
    )
