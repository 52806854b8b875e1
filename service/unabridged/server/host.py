"""The steps of a program, carried out with the store and the replicas."""

import asyncio
import contextlib
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from unabridged.chat import ChatServer
from unabridged.config.settings import Settings
from unabridged.engine import steps
from unabridged.engine.plan import Plan, Source
from unabridged.server.documents.documents import Documents
from unabridged.server.documents.receiver import Receiver
from unabridged.server.readings.readings import WIDTH, Readings
from unabridged.server.search.lookup import Lookup
from unabridged.server.sharing.cache import FairCache
from unabridged.server.sharing.tenant import current_tenant
from unabridged.server.sharing.threads import compute, score
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.records import DocumentRecord
from unabridged.store.base import Store
from unabridged_client.concurrency import each
from unabridged_client.errors import DamagedError, NoDocumentError, TemporaryError
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.fusion import PassageTable
from unabridged_model.search.structure import Structure
from unabridged_model.search.vectors import Vector
from unabridged_model.text.passages import split

T = TypeVar("T")

NUM_PASSAGES = 20_000  # whose tables are kept for the next question: about 100 MB
FORGET_SECONDS = 60.0  # between looks for tables whose documents are gone

_NUM_QUERIES = 4096  # whose vectors are kept, since a review asks the same of every document
_STRUCTURE_ENTRIES = 400_000  # that are kept for the next question: about 60 MB
_SHORT = 2000  # characters. A longer text's structure takes too long for the event loop.
_GROUPS_AT_ONCE = 8
_PROMPTS_AT_ONCE = 4


async def run(
    program: steps.Program[T], carry_out: Callable[[steps.Step[Any]], Awaitable[Any]]
) -> T:
    """A program that holds a text or its passages may score for seconds, so it gets a thread.

    It takes a new turn in those threads after each step, and can be cancelled there.
    """
    step, is_scoring = steps.advance(program, None), False
    while not isinstance(step, steps.Done):
        try:
            result = await carry_out(step)
        except BaseException:
            program.close()  # now, or the error's traceback would keep all that it holds
            raise
        is_scoring |= not isinstance(step, steps.Read | steps.Encode) and _is_heavy(step, result)
        going_on = partial(steps.advance, program, result)
        step = await (score(going_on) if is_scoring else compute(result, going_on))
    return step.value


def _is_heavy(step: steps.Step[Any], result: Any) -> bool:
    return not isinstance(step, steps.Structures) or any(each.cells.rows for each in result)


class ServerHost:
    """Work that is not urgent has no deadline, and comes after any request that waits."""

    def __init__(
        self,
        documents: Documents,
        receiver: Receiver,
        readings: Readings,
        lookup: Lookup,
        settings: Settings,
    ) -> None:
        self.documents = documents
        self._receiver = receiver
        self.readings = readings
        self._lookup = lookup
        self._chat, self._chat_turns = ChatServer(settings), Turns(lambda: _PROMPTS_AT_ONCE)
        self._deadline = settings.deadline
        self._tables = FairCache[tuple[str, int, str | None], PassageTable](NUM_PASSAGES)
        self._vectors = FairCache[tuple[str, str], Vector](_NUM_QUERIES)
        self._structures = FairCache[tuple[str, int], Structure](_STRUCTURE_ENTRIES)
        self._encoding: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    async def run(self, program: steps.Program[T], *, is_urgent: bool) -> T:
        return await run(program, partial(self.carry_out, is_urgent=is_urgent))

    async def carry_out(self, step: steps.Step[Any], *, is_urgent: bool) -> Any:
        match step:
            case steps.Read(plan, sources):
                return await self._read(plan, sources, is_urgent)
            case steps.ReadWindows(model, pairs):
                read = partial(self.readings.read_short, model, is_urgent=is_urgent)
                done = await each(lambda pair: read([pair[1]], [pair[0]]), pairs, WIDTH)
                return [reading for [[reading]] in done]
            case steps.Pause():
                return None
            case steps.Text(source):
                return await to_thread("".join, await self._chunks(source))
            case steps.Structures(sources):
                return await each(self._structure, sources, WIDTH)
            case steps.Passages(plan, sources, is_lazy):
                if plan and is_lazy and is_urgent and not await self._has_vectors(plan, *sources):
                    plan = None
                return await each(lambda x: self._table(plan, x, is_urgent), sources, WIDTH)
            case steps.Encode(plan, queries):
                return await self._encode(plan, queries, is_urgent)
            case steps.Consult(prompts):
                return await self._consult(prompts, is_urgent)
            case steps.Members(collection):
                return await self._lookup.names(collection)
        return await self._lookup.find(cast("steps.LookUp", step))

    async def forget_deleted(self, store: Store) -> None:
        """Until cancelled. Tables and structures hold text, which any ingress may delete."""
        caches: list[FairCache[Any, Any]] = [self._tables, self._structures]
        while True:
            await asyncio.sleep(FORGET_SECONDS)
            for cache in caches:
                with contextlib.suppress(TemporaryError):
                    if keys := cache.all_keys():
                        versions = await to_thread(store.versions, [id for id, *_ in keys])
                        cache.drop({key for key, x in zip(keys, versions, strict=True) if not x})

    async def _read(
        self, plan: Plan, sources: Sequence[Source], is_urgent: bool
    ) -> list[list[AnyReading]]:
        """Short texts go to a replica together, and share batches. A long one is stored first."""
        limit, size = self.readings.short_size(plan), 0
        groups: list[list[Any]] = []
        for source in sources:
            own = len(source) if isinstance(source, str) else limit + 1
            if not groups or (size := size + own) > limit:
                groups.append([])
                size = own
            groups[-1].append(source)

        async def read(group: list[Any]) -> list[list[AnyReading]]:
            if isinstance(first := group[0], DocumentRecord):
                return [await self.readings.read(plan, first, is_urgent=is_urgent)]
            if len(first) <= limit:
                return await self.readings.read_short(plan.model, plan.tasks, group, is_urgent)
            async with self._receiver.transient(first) as document:
                return await read([document])

        return [own for group in await each(read, groups, _GROUPS_AT_ONCE) for own in group]

    async def _consult(
        self, prompts: Sequence[steps.Prompt], is_urgent: bool
    ) -> list[str | steps.Failure]:
        """A slow server gets half of a request's time, so that the request still has a reply."""
        said: dict[steps.Prompt, str | steps.Failure] = {}

        async def ask(prompt: steps.Prompt) -> None:
            async with self._chat_turns.taken():
                said[prompt] = await self._chat.ask(prompt)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._deadline / 2 if is_urgent else None):
                await each(ask, prompts, _PROMPTS_AT_ONCE)
        late = steps.Failure("it had used up its half of the request's deadline")
        return [said.get(prompt, late) for prompt in prompts]

    async def _chunks(self, source: Source) -> Iterable[str]:
        if not isinstance(source, DocumentRecord):
            return [str(source)]
        source.check_readable()
        return (await self.documents.stored_text(source)).chunks(0)

    async def _structure(self, source: Source) -> Structure:
        if not isinstance(source, DocumentRecord):
            text = str(source)
            return Structure.of(text) if len(text) < _SHORT else await score(Structure.of, text)
        if not (structure := self._structures.get(key := (source.id, source.text_size))):
            try:
                chunks = self.documents.text_so_far(source).chunks(0)
                structure = await score(lambda: Structure.of("".join(chunks)))
            except (DamagedError, NoDocumentError):  # deleted since a search found it
                return Structure()
            # One that is too large to keep would be made again in each round of its reading.
            self._structures.put(key, structure, min(structure.size, _STRUCTURE_ENTRIES // 4))
        return structure

    async def _has_vectors(self, plan: Plan, source: Source) -> bool:
        if not isinstance(source, DocumentRecord):
            return False
        if self._tables.get((source.id, source.text_size, plan.model.fingerprint)):
            return True
        [record] = await self.readings.records(plan, source)
        return bool(record.reading.is_finished)

    async def _table(self, plan: Plan | None, source: Source, is_urgent: bool) -> PassageTable:
        """Of the text that has arrived. A document's vectors are stored, so each is made once."""
        key = None
        if isinstance(source, DocumentRecord):
            source.check_readable()
            key = source.id, source.text_size, plan.model.fingerprint if plan else None
        if key and (table := self._tables.get(key)):
            return table
        if plan:
            [[reading]] = await self._read(plan, [source], is_urgent)
            table = await score(PassageTable, reading.parts)
        else:
            chunks = await self._chunks(source)
            table = await score(lambda: PassageTable(list(split(chunks))))
        if key:
            self._tables.put(key, table, len(table.passages))
        return table

    async def _encode(self, plan: Plan, queries: Sequence[str], is_urgent: bool) -> list[Vector]:
        """The rows of a review ask at the same time, so all but the first wait for its vectors."""
        mark = plan.model.fingerprint
        asked = current_tenant.get(), mark, is_urgent, *queries
        async with self._encoding.setdefault(asked, asyncio.Lock()):
            known = {x: own for x in queries if (own := self._vectors.get((mark, x))) is not None}
            new = [query for query in dict.fromkeys(queries) if query not in known]
            for query, [reading] in zip(new, await self._read(plan, new, is_urgent), strict=True):
                known[query] = reading.state.vector(plan.model.manifest)
                self._vectors.put((mark, query), known[query])
        return [known[query] for query in queries]
