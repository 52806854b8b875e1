"""A request that has been checked, and the reply that its readings make."""

from collections.abc import Sequence
from dataclasses import dataclass

from unabridged.tasks.model import Model
from unabridged.tasks.schema import DocumentRead, Options, Reply, Usage
from unabridged.tasks.table import ENDPOINTS
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask


@dataclass(frozen=True)
class Plan:
    options: Options
    model: Model
    tasks: tuple[AnyTask, ...]  # one for each reading that the request needs


def reply_to(
    plan: Plan,
    readings: Sequence[AnyReading],
    document: DocumentRead | None = None,
    warnings: Sequence[str] = (),
) -> Reply:
    """The reply to a request, from one reading for each of its tasks."""
    num_read = sum(reading.num_windows for reading in readings)
    num_windows = num_read + sum(reading.num_skipped for reading in readings)
    verified = [each.num_verified for each in readings if each.num_verified is not None]
    common = Reply(
        model=plan.model.name,
        fingerprint=plan.model.fingerprint,
        usage=Usage(
            tokens=max(reading.num_tokens for reading in readings),
            windows=num_windows if all(reading.is_finished for reading in readings) else None,
            windows_read=num_read,
            windows_verified=sum(verified) if verified else None,
        ),
        warnings=[*warnings, *warnings_of(plan, readings)],
        document=document,
    )
    return ENDPOINTS[plan.options.task].reply(plan.options, plan.model, readings, common)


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
