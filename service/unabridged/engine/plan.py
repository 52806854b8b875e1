"""A request that has been checked, what it is about, and the reply that its readings make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.model import Model
from unabridged.files.caveats import Caveat, is_whole
from unabridged_client.schema.common import DocumentRead, Options, Reply, Usage
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask


class Document(Protocol):
    """A document that a host holds."""

    @property
    def id(self) -> str:
        """Empty if it is held for one request only."""

    @property
    def name(self) -> str | None: ...

    @property
    def is_complete(self) -> bool: ...

    @property
    def has_pages(self) -> bool: ...

    @property
    def caveats(self) -> Sequence[Caveat]: ...


Source = str | Document


def about(source: Source) -> DocumentRead | None:
    if isinstance(source, str) or not source.id:
        return None
    return DocumentRead(id=source.id, complete=source.is_complete)


def is_read_whole(source: Source) -> bool:
    return isinstance(source, str) or (source.is_complete and is_whole(source.caveats))


def warnings_about(source: Source) -> list[str]:
    return [] if isinstance(source, str) else [each.text for each in source.caveats]


@dataclass(frozen=True)
class Plan:
    options: Options
    model: Model
    tasks: tuple[AnyTask, ...]  # one for each reading that the request needs


@dataclass(frozen=True)
class Encoder:
    """A model of vectors, planned for a document's passages, for one alone, and for a query."""

    passages: Plan
    passage: Plan
    query: Plan


def reply_to(plan: Plan, readings: Sequence[AnyReading], source: Source = "") -> Reply:
    """The reply to a request, from one reading for each of its tasks."""
    common = common_to(plan, readings, source)
    return ENDPOINTS[plan.options.task].reply(plan.options, plan.model, readings, common)


def common_to(plan: Plan, readings: Sequence[AnyReading], source: Source) -> Reply:
    num_read = sum(reading.num_windows for reading in readings)
    num_windows = num_read + sum(reading.num_skipped for reading in readings)
    verified = [each.num_verified for each in readings if each.num_verified is not None]
    held = [each.num_remembered for each in readings if each.num_remembered is not None]
    return Reply(
        model=plan.model.name,
        fingerprint=plan.model.fingerprint,
        usage=Usage(
            tokens=max(reading.num_tokens for reading in readings),
            windows=num_windows if all(reading.is_finished for reading in readings) else None,
            windows_read=num_read,
            windows_verified=sum(verified) if verified else None,
            memory_tokens=max(held, default=None),
        ),
        warnings=[*warnings_about(source), *warnings_of(plan, readings)],
        document=about(source),
    )


def warnings_of(plan: Plan, readings: Sequence[AnyReading]) -> list[str]:
    warnings = []
    if count := max((reading.num_unknown_chars for reading in readings), default=0):
        warnings.append(
            f"{count:,} characters are outside the model's vocabulary and were not understood."
        )
    if plan.model.bundle.manifest.memory and any(reading.num_skipped for reading in readings):
        warnings.append(
            "The windows were read without memory of those that `max_windows` left out, so "
            "scores differ from a full reading's."
        )
    return warnings
