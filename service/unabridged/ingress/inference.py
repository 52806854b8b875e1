"""Requests that wait for their reply: admitted or refused, then answered within the deadline."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from unabridged.config.settings import Settings
from unabridged.errors import DeadlineError
from unabridged.ingress.capacity import Capacity
from unabridged.ingress.concurrency import each
from unabridged.ingress.documents import Documents
from unabridged.ingress.readings import Readings
from unabridged.ingress.sentences import SentenceScoring
from unabridged.sharing.room import Room
from unabridged.sharing.threads import compute
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.model import Matcher, Model, TaughtModel
from unabridged.tasks.plan import Plan, reply_to
from unabridged.tasks.schema import DocumentRead, Options, Reply, Request
from unabridged.tasks.sentences import SentencePlan
from unabridged.tasks.table import ENDPOINTS
from unabridged_model.reading.reading import AnyReading

_GROUPS_AT_ONCE = 8
_NO_MODEL = "search"  # by words alone


class Inference:
    def __init__(
        self,
        catalog: Catalog,
        documents: Documents,
        readings: Readings,
        capacity: Capacity,
        settings: Settings,
    ) -> None:
        self._catalog = catalog
        self._documents = documents
        self._readings = readings
        self._settings = settings
        self._capacity = capacity
        self.queues: defaultdict[str, Room] = defaultdict(lambda: Room(0))  # by model
        self.sentences = SentenceScoring(documents, readings, self.read_texts)

    async def ask(self, request: Request, tenant: str) -> Reply:
        if request.texts:
            replies = await self.ask_each(request, request.texts)
            return ENDPOINTS[request.task].combine(request, replies)
        if request.text is not None:
            return (await self.ask_each(request, [request.text]))[0]
        plan = self._catalog.plan(request)
        async with self.admitted(plan.model):
            document = await self._documents.use(request.document_id or "", tenant)
            if isinstance(plan, SentencePlan):
                return await self.sentences.of_document(plan, document, is_urgent=True)
            about = DocumentRead(id=document.id, complete=document.is_complete)
            readings = await self._readings.read(plan, document)
            return await compute(readings, reply_to, plan, readings, about, document.warnings)

    async def ask_each(self, options: Options, texts: Sequence[str]) -> list[Reply]:
        """One request about several texts."""
        plan = self._catalog.plan(options)
        async with self.admitted(plan.model):
            if isinstance(plan, SentencePlan):
                return [await self.sentences.of_text(plan, text) for text in texts]
            read = await self.read_texts(plan, texts)
            return await compute(read, lambda: [reply_to(plan, readings) for readings in read])

    async def read_texts(self, plan: Plan, texts: Sequence[str]) -> list[list[AnyReading]]:
        """For each text, its readings. Short texts go to a replica together, and share batches."""
        limit, size = self._readings.short_size(plan), 0
        groups: list[list[str]] = []
        for text in texts:
            if not groups or (size := size + len(text)) > limit:
                groups.append([])
                size = len(text)
            groups[-1].append(text)

        async def read(group: list[str]) -> list[list[AnyReading]]:
            if len(group[0]) <= limit:
                return await self._readings.read_short(plan, group)
            async with self._documents.transient(group[0]) as document:
                return [await self._readings.read(plan, document)]

        return [
            readings for group in await each(read, groups, _GROUPS_AT_ONCE) for readings in group
        ]

    @contextlib.asynccontextmanager
    async def admitted(self, model: Model | TaughtModel | Matcher | None) -> AsyncIterator[None]:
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
