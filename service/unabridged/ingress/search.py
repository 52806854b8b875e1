"""Search and focused questions, over a text, some documents or a collection."""

import asyncio
import contextlib
from asyncio import to_thread
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from unabridged.errors import NoDocumentError, NotFoundError, TemporaryError
from unabridged.ingress.collections import Collections, Entry
from unabridged.ingress.concurrency import each
from unabridged.ingress.documents import Documents
from unabridged.ingress.inference import Inference
from unabridged.ingress.notifier import COLLECTIONS, Notifier
from unabridged.ingress.passages import Passages
from unabridged.ingress.readings import WIDTH, Readings
from unabridged.schema.search import CollectionStatus, SearchHit, SearchReply, SearchRequest
from unabridged.sharing.threads import score
from unabridged.state.records import DocumentRecord, Indexed
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.focus import NO_VECTORS, Focus, Found
from unabridged.tasks.plan import Plan
from unabridged.tasks.qa import QAReply, QARequest
from unabridged.tasks.rerank import RerankOptions
from unabridged.tasks.schema import Among, DocumentRead, Place
from unabridged_model.bundle.scores import sigmoid
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.fusion import Hit
from unabridged_model.search.packing import Pack

_RERANKED = 30  # passages, or `top_k` if that is more
_MAX_FAULTS = 5


class Search:
    def __init__(
        self,
        catalog: Catalog,
        documents: Documents,
        collections: Collections,
        passages: Passages,
        inference: Inference,
        readings: Readings,
        notifier: Notifier,
    ) -> None:
        self._catalog = catalog
        self._documents = documents
        self._collections = collections
        self._passages = passages
        self._inference = inference
        self._readings = readings
        self._notifier = notifier

    async def search(self, request: SearchRequest, tenant: str) -> SearchReply:
        plan, count = None, request.top_k
        if request.rerank:
            name = None if request.rerank is True else request.rerank
            plan = self._catalog.plan(RerankOptions(query=request.query, model=name))
            count = max(count, _RERANKED)
        async with self._inference.admitted(plan.model if plan else self._catalog.vectors):
            found = await self._find(request, tenant, [request.query], count)
            [hits] = found.hits
            if plan and hits:
                read = await self._inference.read_texts(plan, [hit.passage.text for hit in hits])
                scores = sigmoid([reading.state.logit for [reading] in read]).tolist()
                hits = [replace(hit, score=x) for hit, x in zip(hits, scores, strict=True)]
        return SearchReply(
            hits=[
                SearchHit(
                    **dict(Place.of(hit.passage, hit.document in found.paged)),
                    document_id=hit.document,
                    name=found.names[hit.document],
                    text=hit.passage.text,
                    score=hit.score,
                )
                for hit in sorted(hits, key=lambda hit: -hit.score)[: request.top_k]
            ],
            documents=found.num_documents,
            indexed=found.num_indexed,
            passages=found.num_passages,
            warnings=list(found.warnings),
        )

    async def ask(self, request: QARequest, tenant: str) -> QAReply:
        focus = Focus(self._catalog.plan(request), is_across=request.text is None)
        async with self._inference.admitted(focus.plan.model):
            if request.document_id is not None:
                document = await self._documents.use(request.document_id, tenant)
                return await self.ask_document(focus.plan, document, is_urgent=True)
            if request.text is None:
                found = await self._find(request, tenant, request.questions, focus.num_hits)
            else:
                table, vectors = await asyncio.gather(
                    self._passages.of_text(request.text), self._passages.vectors(request.questions)
                )
                found = await score(
                    Found.among, {"": table}, request.questions, vectors, focus.num_hits
                )
            return await self._answer(focus, found)

    async def ask_document(
        self, plan: Plan, document: DocumentRecord, *, is_urgent: bool = False
    ) -> QAReply:
        focus = Focus(plan)
        found = await self._find_in([document], focus.options.questions, focus.num_hits, is_urgent)
        about = DocumentRead(id=document.id, complete=document.is_complete)
        return (await self._answer(focus, found, is_urgent)).model_copy(update={"document": about})

    async def collection(self, name: str, tenant: str) -> CollectionStatus:
        members, held = await self._collection(name, tenant)
        return _status(name, members, held)

    async def _answer(self, focus: Focus, found: Found, is_urgent: bool = True) -> QAReply:
        packs = await to_thread(focus.packs, found.hits)

        async def read(pair: tuple[int, Pack]) -> AnyReading:
            plan = replace(focus.plan, tasks=(focus.task(*pair),))
            return (await self._readings.read_short(plan, [pair[1].text], is_urgent))[0][0]

        return await to_thread(focus.reply, found, packs, await each(read, packs, WIDTH))

    async def _find(self, among: Among, tenant: str, queries: Sequence[str], count: int) -> Found:
        if among.collection:
            return await self._find_in_collection(among, tenant, queries, count)
        ids = dict.fromkeys(among.document_ids or ())
        documents = await each(lambda id: self._documents.use(id, tenant), ids, WIDTH)
        wanted = [x for x in documents if Entry(metadata=x.properties).matches(among.where)]
        return await self._find_in(wanted, queries, count, is_urgent=True)

    async def _find_in(
        self, documents: list[DocumentRecord], queries: Sequence[str], count: int, is_urgent: bool
    ) -> Found:
        """These need no index: all their passages are compared."""
        vectors = await self._passages.vectors(queries)
        read = partial(self._passages.of_document, is_urgent=is_urgent)
        tables = dict(
            zip((x.id for x in documents), await each(read, documents, WIDTH), strict=True)
        )
        found = await score(Found.among, tables, queries, vectors, count)
        return _about(found, documents, is_named=len(documents) > 1)

    async def _find_in_collection(
        self, among: Among, tenant: str, queries: Sequence[str], count: int
    ) -> Found:
        name = among.collection or ""
        members, held = await self._collection(name, tenant)
        wanted = {id: entry for id, entry in members.items() if entry.matches(among.where)}
        status, index = _status(name, wanted, held), await self._collections.index(tenant, name)
        only = wanted.keys() & held.keys()
        hits: list[list[Hit]] = []
        for query, vector in zip(queries, await self._passages.vectors(queries), strict=True):
            narrowed = None if only == held.keys() else only
            hits.append(
                await to_thread(index.search, query, vector, count, narrowed) if only else []
            )
        documents = {}
        for id in {hit.document for own in hits for hit in own} & only:
            with contextlib.suppress(NoDocumentError):  # it has just expired, or been deleted
                documents[id] = await self._documents.open(id, tenant)
        found = Found(
            [[hit for hit in own if hit.document in documents] for own in hits],
            status.documents,
            status.indexed,
            status.passages,
            [*status.warnings, *[NO_VECTORS] * (not self._catalog.vectors)],
        )
        return _about(found, list(documents.values()), is_named=True)

    async def _collection(
        self, name: str, tenant: str
    ) -> tuple[dict[str, Entry], Mapping[str, Indexed]]:
        if not (members := await self._collections.members(tenant, name)):
            raise NotFoundError(f"There is no collection {name[:200]!r}. Add a document to it.")
        index = await self._collections.index(tenant, name)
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
    return CollectionStatus(
        name=name,
        documents=len(members),
        indexed=num_indexed,
        failed=len(faults),
        passages=sum(each.num_passages for each in own),
        warnings=[f"{waiting:,} of {len(members):,} documents are not yet indexed."] * (waiting > 0)
        + faults[:_MAX_FAULTS],
    )


def _about(found: Found, documents: Sequence[DocumentRecord], *, is_named: bool) -> Found:
    """With what these documents' records say: their names, pages and warnings."""
    warnings = [f"{x.name or x.id}: " * is_named + each for x in documents for each in x.warnings]
    return replace(
        found,
        names={each.id: each.name for each in documents},
        paged=found.paged | {each.id for each in documents if each.has_pages},
        warnings=[*found.warnings, *warnings],
    )
