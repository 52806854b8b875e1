"""A book, and ten times the book: the same time a window, the same memory, a prompt end."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.waiting import until
from loadtests.watch import Series, between, watching
from unabridged import Client
from unabridged_client.schema.documents import ReadingStatus

_TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}
_PART = 2**20
_PACED_PART, _NUM_PACED, _PAUSE = 1000, 20, 0.2  # bytes, under a window's; parts; seconds
_MAX_CHANGE = 0.2


@dataclass(frozen=True)
class _Run:
    size: int
    num_windows: int
    window: float  # seconds
    lag: float  # seconds from the last byte to the final result
    peaks: dict[str, float]  # megabytes by role
    stored: float  # megabytes that Redis holds with the document


def run(rig: Rig, book: bytes) -> Report:
    report = Report("Streaming")
    with watching(rig.resources) as report.series:
        _upload(rig, book[: 10 * _NUM_PACED * _PACED_PART].rsplit(b" ", 1)[0], report.series)
        one, ten = (_upload(rig, book * copies, report.series) for copies in (1, 10))

    def check(name: str, small: float, large: float, unit: str) -> None:
        claim = f"{name} stays within {_MAX_CHANGE:.0%}: {small:,.1f} {unit}, then {large:,.1f}."
        report.check(large <= small * (1 + _MAX_CHANGE), claim)

    check("The time for a window", 1000 * one.window, 1000 * ten.window, "ms")
    for role in one.peaks.keys() - {"redis"}:
        check(f"Peak memory of the {role}", one.peaks[role], ten.peaks[role], "MB")
    bare = [each.peaks["redis"] - each.size / 1e6 for each in (one, ten)]
    check("Peak memory of Redis, less the document,", bare[0], bare[1], "MB")
    for each in (one, ten):
        report.check(
            each.lag <= 2 * each.window + 0.1,
            f"The result of {each.num_windows:,} windows comes within two windows and 100 ms of "
            f"the last byte: {1000 * each.lag:.0f} ms.",
        )
    report.note(f"Redis holds {one.stored:.1f} and {ten.stored:.1f} MB with the documents.")
    return report


def _upload(rig: Rig, data: bytes, series: Series) -> _Run:
    """All but the end goes at full speed. Once that is read, the end trickles in."""
    api, bulk = rig.gauges, len(data) - _NUM_PACED * _PACED_PART
    created = api.post("/v1/uploads?classify=", headers=_TUS | {"Upload-Length": str(len(data))})
    path = created.raise_for_status().headers["location"]
    id = path.rpartition("/")[2]

    def send(start: int, end: int, size: int) -> Iterator[float]:
        for offset in range(start, end, size):
            sent_at, headers = time.time(), _TUS | {"Upload-Offset": str(offset)}
            part = data[offset : min(offset + size, end)]
            api.patch(path, content=part, headers=headers).raise_for_status()
            yield sent_at

    def follow() -> tuple[float, ReadingStatus]:
        for event in client.events(id):
            if isinstance(event.data, ReadingStatus):
                if event.data.status != "running":
                    return time.time(), event.data
                progress.append((time.time(), event.data))
        raise RuntimeError("The events ended before the reading did.")

    progress: list[tuple[float, ReadingStatus]] = []
    with Client(rig.url) as client, ThreadPoolExecutor(1) as threads:
        ending = threads.submit(follow)
        began, *_ = send(0, bulk, _PART)
        until(lambda: api.read("backlog_documents") == 0, "the reading to catch up", 3600, pause=1)
        caught_up, state = progress[-1]
        for last_byte in send(bulk, len(data), _PACED_PART):  # noqa: B007
            time.sleep(_PAUSE)
        ended, final = ending.result()
        stored = rig.redis_state()["bytes"] / 1e6
        client.delete(id)
    assert state.result
    assert final.result, final.error
    roles = [name for name in series if name.startswith("megabytes/")]
    peaks = {role.partition("/")[2]: max(between(series, role, began, ended)) for role in roles}
    window = (caught_up - began) / state.result.usage.windows_read
    return _Run(
        len(data), final.result.usage.windows_read, window, ended - last_byte, peaks, stored
    )
