"""Taught models and wordings at work. They run here, and ask a replica only for vectors."""

from asyncio import to_thread
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence

from unabridged.ingress.documents import Documents
from unabridged.ingress.readings import Readings
from unabridged.sharing.threads import score
from unabridged.state.records import DocumentRecord
from unabridged.tasks.plan import Plan
from unabridged.tasks.schema import DocumentRead, Reply
from unabridged.tasks.sentences import SentencePlan
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.vectors import Vector
from unabridged_model.text.passages import Passage

ReadTexts = Callable[[Plan, Sequence[str]], Awaitable[list[list[AnyReading]]]]

_NUM_QUERIES = 1024  # whose vectors are kept, since a review asks the same of every document


class SentenceScoring:
    def __init__(self, documents: Documents, readings: Readings, read_texts: ReadTexts) -> None:
        self._documents = documents
        self._readings = readings
        self._read_texts = read_texts
        self._known: OrderedDict[str, Vector] = OrderedDict()

    async def of_text(self, plan: SentencePlan, text: str) -> Reply:
        passages: Sequence[Passage] = ()
        if plan.passages:
            passages = (await self._read_texts(plan.passages, [text]))[0][0].parts
        return await score(plan.reply, text, passages, await self._vectors(plan))

    async def of_document(
        self, plan: SentencePlan, document: DocumentRecord, *, is_urgent: bool
    ) -> Reply:
        """Of the text that has arrived. Its vectors are stored, so each is computed once."""
        document.check_readable()
        passages: Sequence[Passage] = ()
        if plan.passages:
            [reading] = await self._readings.read(plan.passages, document, is_urgent=is_urgent)
            passages = reading.parts
        _, chunks = await self._documents.text(document)
        text, vectors = await to_thread("".join, chunks), await self._vectors(plan)
        about = DocumentRead(id=document.id, complete=document.is_complete)
        return await score(plan.reply, text, passages, vectors, about, document.warnings)

    async def _vectors(self, plan: SentencePlan) -> list[Vector]:
        found = {query: self._known[query] for query in plan.queries if query in self._known}
        if plan.query and (new := [query for query in plan.queries if query not in found]):
            for query, [reading] in zip(new, await self._read_texts(plan.query, new), strict=True):
                found[query] = self._known[query] = reading.state.vector(plan.query.model.manifest)
        while len(self._known) > _NUM_QUERIES:
            self._known.popitem(last=False)
        return [found[query] for query in plan.queries]
