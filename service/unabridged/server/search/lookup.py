"""Looking in a collection's index."""

from asyncio import to_thread
from collections import defaultdict
from collections.abc import Mapping, Sequence

from unabridged.engine.steps import Collection, Found, LookUp
from unabridged.files.content import listing
from unabridged.server.documents.documents import Documents
from unabridged.server.notifier import COLLECTIONS, Notifier
from unabridged.server.search.collections import Collections
from unabridged.server.search.entries import Entry, matching
from unabridged.server.search.index import UnusableIndexError
from unabridged.server.search.indexed import Extent, Indexed, Match
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.text import StoredText
from unabridged.store.base import Store
from unabridged_client.errors import DamagedError, NoDocumentError, NotFoundError, TemporaryError
from unabridged_client.schema.search import CollectionStatus
from unabridged_model.search.fusion import Hit
from unabridged_model.text.passages import Passage

_MAX_FAULTS = 5


class Lookup:
    def __init__(
        self, store: Store, documents: Documents, collections: Collections, notifier: Notifier
    ) -> None:
        self._store = store
        self._documents = documents
        self._collections = collections
        self._notifier = notifier

    async def status(self, name: str) -> CollectionStatus:
        return _status(name, *await self._collection(name))

    async def names(self, collection: Collection) -> dict[str, str | None]:
        members = await self._collections.members(
            collection.name, with_metadata=bool(collection.where)
        )
        return {id: entry.name for id, entry in matching(members, collection.where)[0].items()}

    async def find(self, step: LookUp) -> Found:
        name = step.collection.name
        members, held, fault = await self._collection(
            name, with_metadata=bool(step.collection.where)
        )
        wanted, warnings = matching(members, step.collection.where)
        if (ids := step.collection.ids) is not None:
            wanted = {id: wanted[id] for id in ids if id in wanted}
        status, only = _status(name, wanted, held, fault), wanted.keys() & held.keys()
        index, narrowed = self._collections.index(name), None if only == held.keys() else only
        try:
            matches = [
                await to_thread(index.search, *query, step.count, narrowed) if only else []
                for query in step.queries
            ]
        except TemporaryError:  # there may be a damaged segment to replace
            self._notifier.notify(COLLECTIONS)
            raise
        extents = defaultdict[str, set[Extent]](set)
        for match in (each for own in matches for each in own if each.document in only):
            extents[match.document].add(match.extent)
        documents, passages = {}, {}
        is_all = status.indexed == status.documents and all(x.is_whole for x in wanted.values())
        for id in sorted(extents):
            try:
                document = await self._documents.open(id)
                passages[id] = await to_thread(self._passages, document, extents[id])
                documents[id] = document
            except NoDocumentError:  # it has just expired, or been deleted
                continue
            except DamagedError as error:
                warnings.append(f"{wanted[id].name or id}: {error}")
                is_all = False

        def hits(own: Sequence[Match]) -> list[Hit]:
            living = (each for each in own if each.document in documents)
            return [Hit(x.document, passages[x.document][x.extent], x.score) for x in living]

        return Found(
            list(map(hits, matches)),
            status.documents,
            status.indexed,
            status.passages,
            [*warnings, *status.warnings],
            documents,
            is_all=is_all,
        )

    def _passages(self, document: DocumentRecord, extents: set[Extent]) -> dict[Extent, Passage]:
        stored = StoredText(self._store, document, document.is_complete)
        return {extent: extent.passage(stored) for extent in extents}

    async def _collection(
        self, name: str, with_metadata: bool = False
    ) -> tuple[dict[str, Entry], Mapping[str, Indexed], str | None]:
        """Its documents, what its index holds of them, and why that can take no more."""
        if not (members := await self._collections.members(name, with_metadata=with_metadata)):
            raise NotFoundError(f"There is no collection {name[:200]!r}. Add a document to it.")
        index = self._collections.index(name)
        try:
            held = await to_thread(index.contents)
        except UnusableIndexError as error:
            return members, {}, str(error)
        if not (index.fault or members.keys() <= held.keys()):  # the index may have lost them
            self._notifier.wake(COLLECTIONS)
        return members, held, index.fault


def _status(
    name: str, members: Mapping[str, Entry], held: Mapping[str, Indexed], fault: str | None
) -> CollectionStatus:
    own = [held.get(id, Indexed()) for id in members]
    faults = [f"{x.name or id} is not indexed. {x.fault}" for id, x in members.items() if x.fault]
    num_indexed = sum(each.is_whole for each in own)
    waiting = len(members) - num_indexed - len(faults)
    state = f"cannot be indexed for now. {fault}" if fault else "are not yet indexed."
    partial = [entry.name or id for id, entry in members.items() if not entry.is_whole]
    share = f"{len(partial):,} of {len(members):,} documents"
    unread = f"Parts of {share} were not read: {listing(partial)}."
    return CollectionStatus(
        name=name,
        documents=len(members),
        indexed=num_indexed,
        failed=len(faults) + (max(waiting, 0) if fault else 0),
        passages=sum(each.num_passages for each in own),
        warnings=[f"{waiting:,} of {len(members):,} documents {state}"] * (waiting > 0)
        + faults[:_MAX_FAULTS]
        + [unread] * bool(partial),
    )
