"""Two one-thread replicas against one, beside two bare processes against one."""

import contextlib
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

from loadtests import swarm
from loadtests.cases import in_process, make_cases
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.workload import Workload
from unabridged import Reader

TARGET = 1.6
_MODELS = {"one": 1, "two": 2}  # both in one service, so that the sides can take turns
_USERS = 4  # for each replica
_WARM_UP = 1  # seconds


def run(bundle: Path, out: Path, seconds: int, rounds: int) -> Report:
    oracle = in_process(dict.fromkeys(_MODELS, bundle))
    workloads = {name: Workload(cases=make_cases(["short"], oracle, name)) for name in _MODELS}
    texts = [case.text for case in workloads["one"].cases]
    models = {name: {"source": bundle, "replicas": count} for name, count in _MODELS.items()}
    report, rows = Report("Two replicas against one"), []
    with _bare_readers(bundle, texts) as readers, Rig(out, {"models": models, "threads": 1}) as rig:
        for _ in range(rounds):
            row = []
            for name, count in _MODELS.items():
                record = swarm.run(rig.url, workloads[name], _USERS * count, seconds)
                report.record += record
                row += [record.windows_a_second(_WARM_UP, seconds), _bare(readers[:count], seconds)]
            rows.append(row)

    one, bare_one, two, bare_two = medians = list(map(statistics.median, zip(*rows, strict=True)))
    report.check_visits()
    ratios = f"{two / one:.2f} times, where two bare processes give {bare_two / bare_one:.2f}"
    if bare_two / bare_one >= TARGET:
        report.check(two / one >= TARGET, f"Two replicas give {TARGET} times one: {ratios}.")
    else:
        report.note(f"This machine's cores do not allow {TARGET} times. Replicas give {ratios}.")
    report.table(
        ["Windows a second", "1 replica", "1 bare process", "2 replicas", "2 bare processes"],
        [
            [name, *(f"{value:.2f}" for value in row)]
            for name, row in [*enumerate(rows, 1), ("median", medians)]
        ],
    )
    return report


def _bare(readers: list[Connection], seconds: float) -> float:
    for reader in readers:
        reader.send(seconds)
    return float(sum(reader.recv() for reader in readers))


@contextlib.contextmanager
def _bare_readers(bundle: Path, texts: list[str]) -> Iterator[list[Connection]]:
    context, readers = multiprocessing.get_context("spawn"), []
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            ours, theirs = context.Pipe()
            process = context.Process(target=_read_when_told, args=(theirs, bundle, texts))
            process.start()
            theirs.close()
            stack.callback(process.kill)
            readers.append(ours)
        _bare(readers, _WARM_UP)
        yield readers


def _read_when_told(parent: Connection, bundle: Path, texts: list[str]) -> None:
    reader = Reader(bundle, precision="fp32", device="cpu", threads=1)
    while True:
        seconds, started, num_windows = parent.recv(), time.monotonic(), 0
        while (elapsed := time.monotonic() - started) < seconds:
            num_windows += reader.classify(texts[num_windows % len(texts)]).usage.windows_read
        parent.send(num_windows / elapsed)
