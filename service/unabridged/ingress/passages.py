"""A document's passages, with their vectors if a model for those is served."""

from asyncio import to_thread
from collections import OrderedDict
from collections.abc import Callable, Sequence
from itertools import islice

from unabridged.ingress.inference import Inference
from unabridged.ingress.readings import Readings
from unabridged.sharing.threads import score
from unabridged.state.records import DocumentRecord, Indexed
from unabridged.state.text import StoredText
from unabridged.store.base import Store
from unabridged.tasks.catalog import Catalog
from unabridged_model.search.fusion import PassageTable
from unabridged_model.search.vectors import Vector
from unabridged_model.text.passages import Passage, split
from unabridged_model.text.tokens import Mark

_AT_ONCE = 2048  # passages of one document that go to the index in one turn
_NUM_HELD = 20_000  # passages whose tables are kept for the next question: about 100 MB


class Passages:
    def __init__(
        self, store: Store, catalog: Catalog, inference: Inference, readings: Readings
    ) -> None:
        self._store = store
        self._inference = inference
        self._readings = readings
        self._plan, self._query_plan = catalog.search_plans()
        self._held: OrderedDict[tuple[str, int], PassageTable] = OrderedDict()

    async def vectors(self, queries: Sequence[str]) -> Sequence[Vector | None]:
        if not (plan := self._query_plan):
            return [None] * len(queries)
        readings = await self._inference.read_texts(plan, queries)
        return [reading.state.vector(plan.model.bundle.manifest) for [reading] in readings]

    async def of_text(self, text: str) -> PassageTable:
        if not self._plan:
            return await score(lambda: PassageTable(list(split([text]))))
        [[reading]] = await self._inference.read_texts(self._plan, [text])
        return await score(PassageTable, reading.parts)

    async def of_document(self, document: DocumentRecord, *, is_urgent: bool) -> PassageTable:
        """Of the text that has arrived. Its vectors are stored, so each is computed once."""
        document.check_readable()
        if (table := self._held.get(key := (document.id, document.text_size))) is None:
            if self._plan:
                [reading] = await self._readings.read(self._plan, document, is_urgent=is_urgent)
                table = await score(PassageTable, reading.parts)
            else:
                chunks = StoredText(self._store, document, is_complete=True).chunks(0)
                table = await score(lambda: PassageTable(list(split(chunks))))
        self._held[key] = table
        self._held.move_to_end(key)
        while sum(len(each.passages) for each in self._held.values()) > _NUM_HELD:
            self._held.popitem(last=False)
        return table

    async def following(
        self,
        document: DocumentRecord,
        held: Indexed,
        last: Callable[[str], Passage],
        may_read: bool,
    ) -> tuple[Sequence[Passage], Indexed]:
        """Some of the passages that an index lacks, and what it will hold with those."""
        if document.status in ("uploading", "extracting") and not document.text_size:
            return (), held
        if document.status != "uploading":
            document.check_readable()
        if self._plan:
            wanted = slice(held.num_passages, held.num_passages + _AT_ONCE)
            found, is_whole = await self._readings.parts(
                self._plan, document, wanted, may_read=may_read
            )
        else:
            mark = (await to_thread(last, document.id)).following if held.num_passages else Mark()
            chunks = StoredText(self._store, document, document.is_complete).chunks(mark.byte)
            rest = split(chunks, mark, is_complete=document.is_complete)
            found = await to_thread(list, islice(rest, _AT_ONCE))
            is_whole = document.is_complete and len(found) < _AT_ONCE
        # The last passage carries the mark of a whole document, so one is always held back.
        found = found if is_whole else found[:-1]
        return found, Indexed(held.num_passages + len(found), is_whole)
