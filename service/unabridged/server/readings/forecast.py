"""Telling early that a request cannot meet its deadline."""

from asyncio import to_thread
from dataclasses import dataclass

from unabridged.engine.plan import Plan
from unabridged.server.readings.dispatcher import Dispatcher
from unabridged_client.errors import InputError
from unabridged_model.text.source import Text

_MARGIN = 1.25  # a close call gets its chance


@dataclass
class Forecast:
    """One request's time, at the best pace that its model has shown and with no other traffic."""

    dispatcher: Dispatcher
    plan: Plan
    text: Text
    num_bytes: float  # left to read, over all questions
    most_tokens: float  # in all the windows that `max_windows` allows
    width: int  # replicas that can share the work
    deadline: float
    _is_made: bool = False

    async def check(self) -> None:
        """Refuse a hopeless request. A model that has yet to show its pace gets one slice."""
        pace = self.dispatcher.paces.get(self.plan.model.name)
        if self._is_made or pace is None:
            return
        self._is_made = True
        manifest = self.plan.model.bundle.manifest
        rereading = manifest.window / (manifest.window - manifest.overlap)

        def seconds_at(tokens_per_byte: float) -> float:
            num_tokens = min(self.num_bytes * tokens_per_byte * rereading, self.most_tokens)
            return num_tokens * pace / self.width

        if (seconds := seconds_at(1)) > self.deadline:
            seconds = seconds_at(await to_thread(self._tokens_per_byte))
        if seconds > self.deadline * _MARGIN:
            can_select = hasattr(self.plan.options, "max_windows")
            fewer = " Or read fewer windows, with `max_windows`." * can_select
            raise InputError(
                f"Reading this would take about {seconds:,.0f} s, and the deadline is "
                f"{self.deadline:g} s. Store the document and start a reading, which has no "
                f"deadline: POST /v1/documents/{{id}}/readings.{fewer}"
            )

    def _tokens_per_byte(self) -> float:
        sample = next(self.text.chunks(0), "")
        return sum(1 for _ in self.plan.model.bundle.tokenizer.ids(sample)) / (
            len(sample.encode()) or 1
        )
