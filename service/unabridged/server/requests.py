"""Requests that wait for their reply: admitted or refused, then answered within the deadline."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from unabridged.config.settings import Settings
from unabridged.engine import programs
from unabridged.engine.across import answer_across
from unabridged.engine.answers import refuse_yes_or_no
from unabridged.engine.catalog import AnyModel, Catalog
from unabridged.engine.focus import Focus
from unabridged.engine.model import Matcher
from unabridged.engine.search import Chosen, Scope, search
from unabridged.engine.steps import Collection
from unabridged.server.capacity import Capacity
from unabridged.server.host import ServerHost
from unabridged.server.readings.readings import WIDTH
from unabridged.server.search.entries import Entry, matching
from unabridged.server.sharing.room import Room
from unabridged_client.concurrency import each
from unabridged_client.errors import DeadlineError
from unabridged_client.schema.common import Among, Options, Reply, Request
from unabridged_client.schema.qa import QARequest
from unabridged_client.schema.rerank import RerankOptions
from unabridged_client.schema.search import SearchReply, SearchRequest

_NO_MODEL = "search"  # by words alone


class Requests:
    def __init__(
        self, catalog: Catalog, host: ServerHost, capacity: Capacity, settings: Settings
    ) -> None:
        self._catalog = catalog
        self._documents = host.documents
        self._host = host
        self._settings = settings
        self._capacity = capacity
        self.queues: defaultdict[str, Room] = defaultdict(lambda: Room(0))  # by model

    async def ask(self, request: Request) -> Reply:
        refuse_yes_or_no(request)
        plan = self._catalog.plan(request)
        async with self._admitted(plan.model):
            if texts := request.texts:
                program = programs.answer_together(plan, texts)
            elif request.text is not None:
                program = programs.answer(plan, request.text)
            elif request.document_id is not None:
                program = programs.answer(plan, await self._documents.use(request.document_id))
            else:
                assert isinstance(plan, Focus)
                assert isinstance(request, QARequest)
                program = answer_across(plan, await self._scope(request), request.per_document)
            return await self._host.run(program, is_urgent=True)

    async def ask_each(self, options: Options, texts: Sequence[str]) -> list[Reply]:
        plan = self._catalog.plan(options)
        async with self._admitted(plan.model):
            return await self._host.run(programs.answer_batch(plan, texts), is_urgent=True)

    async def search(self, request: SearchRequest) -> SearchReply:
        reranker = None
        if request.rerank:
            name = None if request.rerank is True else request.rerank
            reranker = self._catalog.plan(RerankOptions(query=request.query, model=name))
        async with self._admitted(reranker.model if reranker else self._catalog.vectors):
            scope = await self._scope(request)
            program = search(request, self._catalog.encoder, reranker, scope)
            return await self._host.run(program, is_urgent=True)

    async def _scope(self, among: Among) -> Scope:
        if among.collection:
            return Collection(among.collection, among.where)
        ids = dict.fromkeys(among.document_ids or ())
        documents = await each(lambda id: self._documents.use(id), ids, WIDTH)
        wanted, warnings = matching({x.id: Entry.of(x) for x in documents}, among.where)
        return Chosen(list({x.id: x for x in documents if x.id in wanted}.values()), warnings)

    @contextlib.asynccontextmanager
    async def _admitted(self, model: AnyModel | Matcher | None) -> AsyncIterator[None]:
        """Hold a place in the model's queue, for no longer than the deadline."""
        name = model.name if model else _NO_MODEL
        queue = self.queues[name]
        queue.limit = self._capacity.of(name, self._settings.of_model(name).max_queue)
        refusal = (
            f"The model {name!r} has {queue.limit} requests in hand at this ingress, which is its "
            "limit, and you have your share. Try again shortly, or store the document and start a "
            "reading."
        )
        try:
            with queue.place(refusal):
                async with asyncio.timeout(self._settings.deadline):
                    yield
        except TimeoutError:
            raise DeadlineError(
                f"The request did not finish within {self._settings.deadline:g} s. Store the "
                "document and start a reading, which has no deadline: "
                "POST /v1/documents/{id}/readings."
            ) from None
