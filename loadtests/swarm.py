"""Locust as a child process, and the record of what it did."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from loadtests.waiting import until
from loadtests.workload import Request, Visit, Workload

_ROOT = Path(__file__).parent.parent
_FINISH_SECONDS = 400  # for visits under way when the time is up


@dataclass
class Record:
    requests: list[Request] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)

    def __add__(self, other: "Record") -> "Record":
        return Record(self.requests + other.requests, self.visits + other.visits)

    @property
    def started(self) -> float:
        return min(visit.ended - visit.seconds for visit in self.visits)

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(visit.outcome for visit in self.visits)

    @property
    def statuses(self) -> Counter[int]:
        return Counter(request.status for request in self.requests)

    def windows_a_second(self, start: float, end: float) -> float:
        """Useful throughput between two moments, given in seconds since the first visit began."""
        origin = self.started
        ends = sorted((v.ended - origin, v.num_windows) for v in self.visits if v.num_windows)
        return pace([(moment, count) for moment, count in ends if start <= moment <= end])


def pace(ends: list[tuple[float, int]]) -> float:
    """Windows a second from the first of these (moment, windows) to the last."""
    return sum(count for _, count in ends[1:]) / (ends[-1][0] - ends[0][0]) if ends[1:] else 0


def run(url: str, workload: Workload, users: int, seconds: float) -> Record:
    with _locust(url, workload, users, seconds) as (process, record):
        process.wait(seconds + _FINISH_SECONDS + 60)
    return record


@contextlib.contextmanager
def running(url: str, workload: Workload, users: int, most_seconds: float) -> Iterator[Record]:
    """Keep up a load during the block. The record is filled once the last visit has ended."""
    with _locust(url, workload, users, most_seconds) as (_, record):
        yield record


@contextlib.contextmanager
def _locust(
    url: str, workload: Workload, users: int, seconds: float
) -> Iterator[tuple[subprocess.Popen[bytes], Record]]:
    command = [sys.executable, "-m", "locust", "-f", str(_ROOT / "loadtests" / "locustfile.py")]
    command += ["--headless", "--only-summary", "--exit-code-on-error", "0", "--host", url]
    command += ["--users", str(users), "--spawn-rate", str(users), "--run-time", f"{seconds:.0f}"]
    command += ["--stop-timeout", str(_FINISH_SECONDS)]
    record = Record()
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as log:
        folder, variables = Path(name), os.environ | {"LOADTEST_FOLDER": name}
        (folder / "workload.json").write_text(workload.model_dump_json(), encoding="utf-8")
        requests, visits = folder / "requests.jsonl", folder / "visits.jsonl"
        with subprocess.Popen(command, cwd=_ROOT, env=variables, stdout=log, stderr=log) as process:
            try:
                until(lambda: requests.exists() or process.poll() is not None, "a first reply")
                yield process, record
                process.terminate()
                process.wait(_FINISH_SECONDS + 60)
            finally:
                process.kill()
        if process.returncode or not visits.exists():
            log.seek(0)
            raise RuntimeError(f"locust failed:\n{log.read().decode()[-3000:]}")
        record.requests += map(Request.model_validate_json, requests.read_bytes().splitlines())
        record.visits += map(Visit.model_validate_json, visits.read_bytes().splitlines())
