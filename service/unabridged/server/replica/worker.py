"""A replica's job: load a reading, move it on, commit it."""

import asyncio
import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from unabridged.config.settings import Settings
from unabridged.config.tracing import tracer_of
from unabridged.engine.model import Model
from unabridged.server.replica.indexes import Indexes
from unabridged.server.replica.memories import Memories
from unabridged.server.replica.scheduler import AbandonedError, Scheduler
from unabridged.server.state.cost import Cost
from unabridged.server.state.parts import file_parts
from unabridged.server.state.records import DocumentRecord, ReadingRecord, reading_name
from unabridged.server.state.text import StoredText
from unabridged.server.state.work import (
    MAX_OPEN_SLICES,
    Outcome,
    Range,
    ReadAhead,
    ShortTexts,
    Slice,
    Tail,
    Work,
)
from unabridged.store.base import RECORD, Store
from unabridged_client.errors import ModelError
from unabridged_model.reading.memory import dump_memory, load_memory
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.window_reader import WindowReader, finish
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory, Runner
from unabridged_model.text.windows import Window


class Worker:
    """Each open slice has a thread, so its tokenising and store traffic overlap others' passes."""

    def __init__(self, model: Model, runner: Runner, store: Store, settings: Settings) -> None:
        self._model = model
        self._store = store
        self._settings = settings
        self._runner = runner
        self._scheduler = Scheduler(runner)
        self._memories = Memories(store)
        self._indexes = Indexes(store, model.bundle)
        self._threads = ThreadPoolExecutor(MAX_OPEN_SLICES, "slice")
        self._tracer = tracer_of(settings.traces_url) if settings.traces_url else None

    async def do(self, work: Work) -> Outcome:
        abandoned, cost = threading.Event(), Cost()
        try:
            future = self._threads.submit(
                self._traced if work.trace else self._do, work, abandoned, cost
            )
            done = await asyncio.wrap_future(future)
            return Outcome([], cost, done) if isinstance(done, ReadAhead) else Outcome(done, cost)
        finally:
            abandoned.set()

    def check_health(self) -> None:
        """Ray Serve replaces a replica that fails this."""
        if getattr(self._runner, "is_broken", False):
            raise ModelError(f"The device that runs {self._model.name!r} has failed.")

    def _traced(
        self, work: Work, abandoned: threading.Event, cost: Cost
    ) -> list[ReadingRecord] | ReadAhead:
        if not self._tracer:
            return self._do(work, abandoned, cost)
        with self._tracer.span(f"replica {self._model.name}", work.trace, "SERVER") as span:
            done = self._do(work, abandoned, cost)
            facts: dict[str, str | float] = {
                "fingerprint": self._model.fingerprint,
                "windows": len(cost.batch_sizes),
                "tokens": cost.num_tokens,
                **{f"{stage}_seconds": seconds for stage, seconds in cost.seconds.items()},
            }
            span.set_attributes({f"unabridged.{name}": value for name, value in facts.items()})
            return done

    def _do(
        self, work: Work, abandoned: threading.Event, cost: Cost
    ) -> list[ReadingRecord] | ReadAhead:
        with contextlib.ExitStack() as turn:
            is_short = isinstance(work, ShortTexts)
            opened = self._scheduler.runner(work.tenant, _class(work), abandoned, cost, is_short)
            runner = turn.enter_context(opened)
            reader = WindowReader(self._model.bundle, runner)
            if isinstance(work, ShortTexts):
                return [ReadingRecord(reading=x) for x in reader.read_texts(work.texts, work.task)]
            name = reading_name(self._model.fingerprint, work.task)
            if isinstance(work, Range):
                return self._read_range(work, name, reader)
            with cost.timing("store"):
                before = self._load(work, name)
                if work.task.margin is not None and not work.document.is_complete:
                    work = self._brought_up_to_date(work)
            if before.reading.is_finished:
                return [before]
            after, memory = self._move(work, name, before, reader, abandoned, cost)
            if isinstance(work, Tail):
                if after.reading.second and not abandoned.is_set():
                    after, _ = self._move(work, name, after, reader, abandoned, cost)
                return [after]
        with cost.timing("store"):
            return [self._commit(work, name, after, memory)]

    def _read_range(self, work: Range, name: str, reader: WindowReader) -> ReadAhead:
        text = StoredText(self._store, work.document, work.document.is_complete)
        first, origin = work.passes.start, work.reading.num_passes
        wanted = range(first - origin, work.passes.stop - origin)
        heads, memory = reader.read_ahead(text, work.task, work.reading, wanted)
        if not (memory and work.gives_memory):
            return ReadAhead(first, heads)
        owner = f"{name}/{first + len(heads)}"
        return ReadAhead(first, heads, dump_memory(memory, self._layout(work), owner))

    def _move(
        self,
        work: Slice | Tail,
        name: str,
        record: ReadingRecord,
        reader: WindowReader,
        abandoned: threading.Event,
        cost: Cost,
    ) -> tuple[ReadingRecord, Memory | None]:
        """Read on until the text or the slice ends. Memory is fetched only if there is a window."""
        document, task, is_tail = work.document, work.task, isinstance(work, Tail)
        is_whole = document.is_complete or is_tail or (task.selection and task.selection.text_size)
        if task.selection and not is_whole:  # a job waits for the last of the text, to choose from
            return record.model_copy(update={"text_size": document.text_size}), None
        with contextlib.closing(self._indexes.blocks(document, abandoned)) as blocks:
            choice = reader.choose(task, cost.timed("tokenise", blocks))
        text = StoredText(self._store, document, bool(is_whole))
        max_windows = math.inf if is_tail else self._settings.slice_windows
        max_seconds = math.inf if is_tail else self._settings.slice_seconds
        reading, memory, text_size = record.reading, None, record.text_size
        stop, ahead = (work.stop, work.ahead) if isinstance(work, Slice) else (None, None)
        if ahead and ahead.heads and ahead.first == reading.num_passes:
            windows = cost.timed("tokenise", reader.windows(text, task, reading))
            reading = reader.fold(task, reading, zip(windows, ahead.heads, strict=False))
            memory = load_memory(ahead.memory, f"{name}/{reading.num_passes}")
        groups = cost.timed(
            "tokenise", reader.groups(task, reader.windows(text, task, reading, choice))
        )
        is_at_end, has_folded = False, memory is not None

        def within_slice(groups: Iterable[list[Window]], num_passes: int) -> Iterator[list[Window]]:
            nonlocal is_at_end
            for count, group in enumerate(groups):
                is_late = count >= max_windows or sum(cost.seconds.values()) >= max_seconds
                if is_late and (count or has_folded):
                    return
                own = group[: stop - num_passes if stop and stop > num_passes else None]
                yield own
                if (num_passes := num_passes + len(own)) == stop:
                    return
            is_at_end = True

        with contextlib.suppress(AbandonedError):  # what was read is still worth committing
            first = list(islice(groups, 1))
            if first and memory is None:
                replay = partial(reader.recall, text, task, reading, choice)
                memory = self._recall(work, name, reading, replay, cost)
            wanted = within_slice(chain(first, groups), reading.num_passes)
            for outputs, after in reader.outputs(task, reading, memory or (), wanted):
                reading, memory = reader.fold(task, reading, outputs), after
            if is_at_end:
                text_size = max(text_size, document.text_size)
                if is_whole:
                    reading, memory = finish(task, reading, choice), None
        return record.model_copy(update={"reading": reading, "text_size": text_size}), memory

    def _recall(
        self,
        work: Slice | Tail,
        name: str,
        reading: AnyReading,
        replay: Callable[[], Memory],
        cost: Cost,
    ) -> Memory:
        id, layout = work.document.id, self._layout(work)
        if not (layout.memory and len((reading.second or reading).marks) > 1):
            return ()
        with cost.timing("store"):
            memory = self._memories.get(id, name, reading.num_passes)
        if memory is None:
            cost.num_rebuilds += 1
            memory = replay()
            with cost.timing("store"):
                self._memories.put(id, name, reading.num_passes, memory, layout)
        return memory

    def _layout(self, work: Work) -> Layout:
        return work.task.layout(self._model.manifest)

    def _load(self, work: Slice | Tail, name: str) -> ReadingRecord:
        return ReadingRecord.at(self._store.get(work.document.id, "readings", [name])[0], work.task)

    def _brought_up_to_date(self, work: Slice | Tail) -> Slice | Tail:
        """Other work may have drafted text that came later, and verifying needs that text too."""
        [row] = self._store.get(work.document.id, "status", [RECORD])
        latest = DocumentRecord.load(row) if row else work.document
        is_longer = latest.is_complete or latest.text_size > work.document.text_size
        return replace(work, document=latest) if is_longer else work

    def _commit(
        self, work: Slice, name: str, record: ReadingRecord, memory: Memory | None
    ) -> ReadingRecord:
        """Store the parts, the reading, then its memory. A crash between costs only a replay."""
        document = work.document.id
        reading = file_parts(self._store, document, name, work.task, record.reading)
        record = record.model_copy(update={"reading": reading})
        row = name, record.dump(), record.version
        if not self._store.put(document, "readings", *row, is_counted=work.task.is_counted):
            return self._load(work, name)  # another replica was quicker, with the same result
        if reading.is_finished and self._model.bundle.manifest.memory:
            self._memories.drop(document, name)
        elif memory:
            self._memories.put(document, name, reading.num_passes, memory, self._layout(work))
        return record


def _class(work: Work) -> float:
    """Requests of about one size are equally urgent, and so go in the order that they came."""
    return round(math.log2(max(work.urgency, 1)), 0)
