"""One run of a job's program, in which the document's readings move by a slice each."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from unabridged.engine import steps
from unabridged.engine.plan import Plan
from unabridged.server.host import ServerHost, run
from unabridged.server.readings.readings import width_for
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.records import DocumentRecord, ReadingRecord
from unabridged_client.concurrency import each
from unabridged_client.schema.common import Reply
from unabridged_model.reading.reading import AnyReading
from unabridged_model.search.structure import Structure


class _NoReplyError(Exception):
    pass


class Round:
    def __init__(
        self,
        host: ServerHost,
        document: DocumentRecord,
        slots: Turns,
        is_running: Callable[[], Awaitable[bool]],
    ) -> None:
        self._is_running = is_running  # the job, which a user may cancel
        self._host = host
        self._readings = host.readings
        self._document = document
        self._slots = slots
        self.records: list[ReadingRecord] = []  # of the readings, as it leaves them
        self.has_moved = self.has_memory = False

    async def run(self, program: steps.Program[Reply]) -> Reply | None:
        """The reply so far, if there is any."""
        async with contextlib.AsyncExitStack() as slot:
            has_slot = False

            async def carry_out(step: steps.Step[Any]) -> Any:
                nonlocal has_slot
                if isinstance(step, steps.Read) and step.sources[0] is self._document:
                    return [await self._move(step.plan)]
                if isinstance(step, steps.Structures) and not self._document.is_complete:
                    return [Structure()]  # or each append would have all the text read again
                if not self._document.is_complete:  # passages and sentences are chosen from all
                    raise _NoReplyError
                if isinstance(step, steps.Pause):
                    if not await self._is_running():
                        raise _NoReplyError
                    if self._slots.is_owed:
                        await slot.aclose()
                        has_slot = False
                if isinstance(step, steps.Consult):  # it needs no replica, and may take long
                    await slot.aclose()
                    has_slot = False
                elif not has_slot:
                    await slot.enter_async_context(self._slots.taken())
                    has_slot = True
                return await self._host.carry_out(step, is_urgent=False)

            with contextlib.suppress(_NoReplyError):
                return await run(program, carry_out)
        return None

    @property
    def is_done(self) -> bool:
        return all(record.reading.is_finished for record in self.records)

    @property
    def progress(self) -> float:
        shares = [record.progress(self._document) for record in self.records] or [1]
        return sum(shares) / len(shares)

    async def _move(self, plan: Plan) -> list[AnyReading]:
        document, width = self._document, width_for(plan.model)
        self.records = records = await self._readings.records(plan, document)

        async def advance(number: int) -> None:
            async with self._slots.taken():
                task, record = plan.tasks[number], records[number]
                if moved := await self._readings.advance(plan.model, document, task, record):
                    records[number], self.has_moved = moved, True

        # The furthest first: they hold memory already, and will be the first to give it back.
        behind = [number for number, record in enumerate(records) if record.is_behind(document)]
        behind.sort(key=lambda number: -records[number].reading.num_windows)
        await each(advance, behind[:width], width)
        if not self.has_moved:  # theirs was taken, and the room may be held by the rest
            await each(
                advance, [n for n in behind[width:] if records[n].reading.num_windows], width
            )
        self.has_memory = bool(plan.model.manifest.memory)
        readings = [record.reading for record in records]
        if not any(reading.has_result for reading in readings):
            raise _NoReplyError
        # Until the end only the latest parts, or the job's record would grow with each slice.
        return (
            await self._readings.with_parts(plan, document, readings) if self.is_done else readings
        )
