"""Corpus runs, each compared with reading one row at a time. Run it by `hosts.isolated`."""

import contextlib
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psutil
import pyarrow as pa
from pyarrow import parquet

from loadtests.cases import contract, in_process
from loadtests.hosts import Network
from loadtests.ray_nodes import ADDRESS, RayNodes
from loadtests.report import Report
from loadtests.waiting import happens, until
from loadtests.workload import Json, difference
from unabridged.local.corpus.locations import Location
from unabridged_client.errors import InputError

Process = subprocess.Popen[bytes]
Points = list[tuple[float, float]]  # Unix times and values

_PATIENCE = 1800  # seconds for one run
_NUM_TEXTS = 97  # that differ; a prime, so that a row in the wrong place shows
_S3_PORT = 8333


class Trial:
    def __init__(self, bundle: Path, folder: Path, title: str, num_words: int) -> None:
        self.bundle, self.folder, self.report = bundle, folder, Report(title)
        self.texts = [contract(num_words, seed) for seed in range(_NUM_TEXTS)]
        oracle = in_process({str(bundle): bundle})
        self._expected = [oracle(text, {}) for text in self.texts]
        self.network = Network(folder)

    def rows(self, count: int) -> Path:
        texts = [self.texts[id % _NUM_TEXTS] for id in range(count)]
        table, path = (
            pa.table({"id": range(count), "text": texts}),
            self.folder / f"{count}.parquet",
        )
        parquet.write_table(table, path, use_dictionary=False)
        return path

    def start(self, rows: object, out: object, *more: str, prefix: Sequence[str] = ()) -> Process:
        command = [*prefix, sys.executable, "-m", "unabridged", "classify", str(rows), *more]
        command += [f"--out={out}", f"--model={self.bundle}", "--precision=fp32", "--device=cpu"]
        return self.network.start("command", [*command, "--threads=1"])

    def finish(self, process: Process, look: Callable[[], object] = lambda: None) -> str:
        """Returns the command's last line."""
        until(lambda: (look(), process.poll())[1] is not None, "the run's end", _PATIENCE)
        if process.returncode:
            said = self.network.log("command")[-3000:]
            raise InputError(f"The run ended with status {process.returncode}:\n{said}")
        return self.network.log("command").splitlines()[-1]

    def check_results(self, out: object, count: int, what: str) -> None:
        with Location.of(str(out)).open() as file:
            rows: list[Json] = (
                parquet.read_table(file).to_pylist(maps_as_pydicts="strict")
                if str(out).endswith(".parquet")
                else list(map(json.loads, file))
            )
        wrong = (
            difference({name: row[name] for name in expected}, expected, 1e-6)
            for row in rows
            for reply in [self._expected[row["id"] % _NUM_TEXTS]]
            for expected in [{name: reply[name] for name in ("label", "logits", "evidence")}]
        )
        found = next(filter(None, wrong), "")
        self.report.check(
            [row["id"] for row in rows] == list(range(count)) and not found,
            f"{what}: each of {count:,} rows is there once, as if read alone. {found}",
        )


def memory(trial: Trial, count: int, more: Sequence[str] = ()) -> None:
    """Proportional set sizes, so what Ray's processes share counts once."""

    def peak(rows: int) -> float:
        out = trial.folder / f"out{rows}.parquet"
        process, points = trial.start(trial.rows(rows), out, *more), Points()
        trial.report.series[f"MiB/{rows:,} rows {' '.join(more)}"] = points

        def look() -> None:
            with contextlib.suppress(psutil.Error):
                family = [top := psutil.Process(process.pid), *top.children(recursive=True)]
                points.append((time.time(), sum(x.memory_full_info().pss for x in family) / 2**20))
            time.sleep(0.8 * bool(more))  # looking at all of Ray's costs much

        trial.finish(process, look)
        trial.check_results(out, rows, " ".join(more) or "Without Ray")
        return max(size for _, size in points)

    small, large = peak(count // 10), peak(count)
    trial.report.check(
        large < 1.1 * small,
        f"Ten times the rows need under 10% more memory: {small:,.0f} and {large:,.0f} MiB.",
    )


def speedup(trial: Trial, count: int) -> None:
    rows, rates, totals = trial.rows(count), list[float](), list[float]()

    def run(workers: int, out: Path) -> None:
        started, process, points = (
            time.time(),
            trial.start(rows, out, f"--workers={workers}"),
            Points(),
        )
        trial.finish(process, lambda: points.append((time.time(), _num_lines(out))))
        totals.append(time.time() - started)
        trial.report.series[f"rows/{out.stem}"] = points
        middle = [point for point in points if 0.1 * count <= point[1] <= 0.9 * count]
        rates.append(statistics.linear_regression(*zip(*middle, strict=True)).slope)
        trial.check_results(out, count, f"--workers {workers}")

    for number, workers in enumerate(turns := [1, 2, 2, 1]):
        run(workers, trial.folder / f"run {number} on {workers}.jsonl")
    table = [(n, f"{x:.1f}", f"{y:.0f}") for n, x, y in zip(turns, rates, totals, strict=True)]
    trial.report.table(["Workers", "Rows a second", "Seconds, with Ray's start"], table)
    ratio, whole = (sum(x[1:3]) / sum(x[::3]) for x in (rates, totals))
    trial.report.check(
        ratio >= 1.6,
        f"Two workers read {ratio:.2f} times as fast as one, or {1 / whole:.2f} with the start.",
    )


def hosts(trial: Trial, count: int) -> None:
    nodes, out = RayNodes(trial.network), trial.folder / "out.jsonl"
    both = [nodes.start_worker(name) for name in ("first", "second")]
    process = trial.start(trial.rows(count), out, f"--ray-address={ADDRESS}")
    trial.report.series["rows/done"] = points = []

    def look() -> float:
        points.append((time.time(), _num_lines(out)))
        return points[-1][1]

    def has_model(pid: int) -> bool:
        family = psutil.Process(pid).children(recursive=True)
        with contextlib.suppress(psutil.Error):
            return any("MapWorker" in x.cmdline()[0] for x in family if x.status() != "zombie")
        return False

    until(lambda: look() > count / 4 or process.poll() is not None, "some rows", _PATIENCE)
    trial.report.check(all(has_model(x.process.pid) for x in both), "Each host runs a worker.")
    trial.network.lose(both[0])
    trial.report.marks.append(lost := time.time())
    before = look()
    trial.finish(process, look)
    trial.report.check(
        before < count and "A worker was lost" in trial.network.log("command"),
        f"A host is lost after {before:,} rows, and the run ends {time.time() - lost:.0f} s later.",
    )
    trial.check_results(out, count, "On two hosts")


def s3(trial: Trial, count: int) -> None:
    """Traced, from and to SeaweedFS, and killed half way."""
    if not all(map(shutil.which, ["weed", "strace"])):
        raise InputError("This needs strace, and SeaweedFS's `weed`, on PATH.")
    (data := trial.folder / "weed").mkdir()
    keys = {"AWS_ACCESS_KEY_ID": "trial", "AWS_SECRET_ACCESS_KEY": os.urandom(8).hex()}
    server = ["weed", "server", "-s3", f"-s3.port={_S3_PORT}", f"-dir={data}", "-ip=127.0.0.1"]
    server += ["-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
    trial.network.start("weed", server, keys)
    until(lambda: not socket.socket().connect_ex(("127.0.0.1", _S3_PORT)), "SeaweedFS")
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{_S3_PORT}"
    rows, out, traces = "s3://corpus/rows", "s3://corpus/scored.parquet", list[Path]()

    def traced(*more: str) -> Process:
        traces.append(trial.folder / f"trace{len(traces)}")
        strace = ["strace", "-f", "--seccomp-bpf", "-qq", f"-o{traces[-1]}", "-e", "signal=none"]
        strace += ["-e", "trace=connect,bind,sendto,sendmsg,sendmmsg"]
        return trial.start(rows, out, *more, prefix=strace)

    trial.report.check(  # with no keys, the client's next source is the metadata address
        traced().wait(_PATIENCE) == 1 and "Traceback" not in trial.network.log("command"),
        f"Without keys it says: {trial.network.log('command').strip()[-300:]}",
    )
    os.environ.update(keys)
    folder = Location.of(f"{rows}?allow_bucket_creation=true")
    folder.system.create_dir(folder.path)
    with folder.child("all.parquet").create() as file:
        file.write(trial.rows(count).read_bytes())
    parts = folder.sibling(".scored.parquet.parts")
    del os.environ["AWS_EC2_METADATA_DISABLED"]  # the command must set it for itself

    process = traced("--workers=2")
    until(lambda: parts.files()[1:] or process.poll() is not None, "two parts", _PATIENCE, 1)
    trial.report.series["parts/at the kill"] = [(time.time(), len(parts.files()))]
    listeners = {x.laddr.ip for x in psutil.net_connections("inet") if x.laddr and not x.raddr}
    psutil.Process(process.pid).children()[0].kill()
    has_ended = happens(lambda: process.poll() is not None, 60)  # strace waits for every process
    trial.report.check(has_ended, "A killed run leaves no process.")
    last = trial.finish(traced("--workers=2"))
    trial.report.check(re.match(r"[1-9].* done before", last), f"The next run goes on: {last}")
    trial.check_results(out, count, "On S3")
    trial.report.check(not parts.files(), "No part is left.")
    calls = [x for trace in traces for x in trace.read_text().splitlines() if " bind(" not in x]
    found = set(
        re.findall(r'htons\((\d+)\).*?inet_(?:addr|pton)\([^"]*"([^"]+)"', "\n".join(calls))
    )
    own = {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    strays = {(ip, port) for port, ip in found if ip not in own or port in ("53", "9090")}
    trial.report.check(
        len(found) > 3 and not strays and listeners <= own,
        f"It listens on {sorted(listeners)}, and of {len(found)} addresses that it calls, these "
        f"are outside loopback, a name server or Prometheus: {sorted(strays)}.",
    )


def _num_lines(path: Path) -> int:
    return path.read_bytes().count(b"\n") if path.exists() else 0


# Each with its rows, and the words in one.
_PARTS: dict[str, tuple[Callable[[Trial, int], None], int, int]] = {
    "memory": (memory, 20_000, 30),
    "ray-memory": (partial(memory, more=["--workers=2"]), 20_000, 30),
    "speedup": (speedup, 600, 300),
    "hosts": (hosts, 3000, 100),
    "s3": (s3, 3000, 100),
}

if __name__ == "__main__":
    bundle, out, part, rows = sys.argv[1:]
    carry_out, num_rows, num_words = _PARTS[part]
    # Ray's sockets go here, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        trial = Trial(Path(bundle).resolve(), Path(name), f"A corpus: {part}", num_words)
        carry_out(trial, int(rows) or num_rows)
        trial.report.check(not trial.network.num_strays(), "No process tries an outside address.")
        sys.exit(trial.report.conclude(Path(out)))
