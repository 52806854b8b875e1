"""Tenant A takes all it can of one thing at a time, and tenant B's short requests stay quick."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx

from loadtests.cases import SHORT_WORDS, contract
from loadtests.report import Report
from loadtests.rig import Rig
from loadtests.waiting import until
from loadtests.watch import watching
from loadtests.workload import Json

SETTINGS = {"threads": 1, "api_key": ["a", "b"], "max_size_in_flight": "64MiB"}
KINDS = ("backlog", "requests", "files", "stalls", "downloads", "listeners")
NUM_LISTENERS = 1000
_FACTOR = 3
_MAX_GROWTH = 60  # MB, while 600 MB are asked for and not read
_SHORT = contract(SHORT_WORDS, 0)


class Tenant(httpx.Client):
    def __init__(self, url: str, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False)

    def ask(self, path: str, **body: object) -> Json:
        return dict(self.post(path, json=body).raise_for_status().json())

    def store(self, content: str) -> str:
        return str(self.post("/v1/documents", content=content).raise_for_status().json()["id"])

    def read(self) -> None:
        id = self.ask("/v1/documents", text=_SHORT, classify="label", ttl=20)["id"]
        self.get(f"/v1/documents/{id}/events")
        [reading] = self.get(f"/v1/documents/{id}").raise_for_status().json()["readings"]
        if reading["status"] != "done":
            raise RuntimeError(f"A reading ended as {reading['status']}.")

    def begin(self, line: str, body: bytes = b"", missing: int = 0) -> socket.socket:
        """A request whose reply is left unread."""
        own = socket.create_connection((self.base_url.host, self.base_url.port or 80), 120)
        head = [f"{line} HTTP/1.1", "Host: localhost", f"Content-Length: {len(body) + missing}"]
        head += [f"Authorization: {self.headers['authorization']}", "", ""]
        own.sendall("\r\n".join(head).encode() + body)
        return own

    def clear(self) -> None:
        for document in self.get("/v1/documents?limit=1000").json()["documents"]:
            self.delete(f"/v1/documents/{document['id']}")


# What B does, and the model whose window it may wait for.
_PROBES: dict[str, tuple[str, Callable[[Tenant], object]]] = {
    "Classify": ("label", lambda b: b.ask("/v1/classify", text=_SHORT)),
    "Ask": ("qa", lambda b: b.ask("/v1/qa", text=_SHORT, questions=["What is the fee?"])),
    "Reading": ("label", Tenant.read),
    "Store HTML": ("label", lambda b: b.store("<html><body><p>The fee.</p></body></html>")),
    "Store 200 kB": ("label", lambda b: b.store("the fee " * 25_000)),
}


@dataclass(frozen=True)
class _Loads:
    rig: Rig
    a: Tenant
    report: Report

    def backlog(self) -> Iterator[None]:
        """70 documents of 200 kB with 8 readings each"""
        readings = [{"questions": [f"What is fee {number}?"]} for number in range(8)]
        text = contract(40_000, 0)[:200_000]
        for _ in range(70):
            self.a.ask("/v1/documents", text=text, readings=readings)
        yield

    def requests(self) -> Iterator[None]:
        """64 open requests"""
        body = json.dumps({"text": contract(1500, 0)}).encode()
        with contextlib.ExitStack() as held:
            for _ in range(64):
                held.enter_context(self.a.begin("POST /v1/classify", body))
            until(lambda: self.rig.gauges.read("open_requests") == 64, "A's requests")
            self._check_refused(self.a.post("/v1/classify", json={"text": "fee"}), "65th request")
            yield

    def files(self) -> Iterator[None]:
        """Ten HTML files of 2.5 MB at a time"""
        page = f"<html><body>{'<p>The <b>fee</b> is due.</p>' * 86_000}</body></html>"
        is_over = threading.Event()

        def send() -> None:
            while not is_over.is_set():
                self.a.post("/v1/documents", content=page)

        with ThreadPoolExecutor(10) as threads:
            for _ in range(10):
                threads.submit(send)
            try:
                until(lambda: self.rig.gauges.read("backlog_documents") >= 8, "A's files")
                yield
            finally:
                is_over.set()
                self.a.clear()

    def stalls(self) -> Iterator[None]:
        """Bodies that stall and fill `max_size_in_flight`"""
        with contextlib.ExitStack() as held:
            for _ in range(2):
                held.enter_context(self.a.begin("POST /v1/classify", b" " * (2**25 - 1), 1))
            time.sleep(1)
            self._check_refused(self.a.post("/v1/documents", content="x" * 200_000), "next body")
            yield

    def downloads(self) -> Iterator[None]:
        """20 unread texts of 30 MB"""
        id = self.a.store("the fee " * 3_750_000)
        before = self._megabytes()
        with contextlib.ExitStack() as held:
            for _ in range(20):
                held.enter_context(self.a.begin(f"GET /v1/documents/{id}/text")).recv(1)
            yield
            growth = self._megabytes() - before
        claim = f"The ingress and the proxy grow by under {_MAX_GROWTH} MB: {growth:.0f} MB."
        self.report.check(growth < _MAX_GROWTH, claim)

    def listeners(self) -> Iterator[None]:
        """1,000 idle listeners"""
        tus = {"Tus-Resumable": "1.0.0", "Upload-Defer-Length": "1"}
        made = [self.a.post("/v1/uploads", headers=tus) for _ in range(100)]
        paths = [f"{x.headers['location'].replace('uploads', 'documents')}/events" for x in made]
        at_rest = self._cores()
        with contextlib.ExitStack() as held:
            for _ in range(NUM_LISTENERS // len(paths)):
                for own in [held.enter_context(self.a.begin(f"GET {path}")) for path in paths]:
                    own.recv(1)
            self._check_refused(self.a.get(paths[0]), "next listener")
            time.sleep(2)
            self.report.note(
                f"The ingress and the proxy take {self._cores():.0%} of a core with the listeners, "
                f"and {at_rest:.0%} without."
            )
            yield
            [redis] = self.rig.processes()["redis"]
            redis.suspend()
            try:
                ready = self.rig.gauges.get("/readyz")
            finally:
                redis.resume()
        claim = (
            f"With Redis paused, /readyz gives 503, after {ready.elapsed.total_seconds():.1f} s."
        )
        self.report.check(ready.status_code == 503, claim)

    def _check_refused(self, response: httpx.Response, what: str) -> None:
        self.report.check(response.status_code == 429, f"A's {what} gets 429.")

    def _megabytes(self) -> float:
        return sum(self.rig.resources()[f"megabytes/{role}"] for role in ("ingress", "proxy"))

    def _cores(self, seconds: int = 3) -> float:
        found = self.rig.processes()
        own = found["ingress"] + found["proxy"]
        before = sum(sum(each.cpu_times()[:2]) for each in own)
        time.sleep(seconds)
        return float(sum(sum(each.cpu_times()[:2]) for each in own) - before) / seconds


def run(rig: Rig, rounds: int, kinds: Sequence[str] = KINDS) -> Report:
    report, rows = Report("Fair shares"), []
    with Tenant(rig.url, "a") as a, Tenant(rig.url, "b") as b, watching(rig.gauges.load) as series:
        report.series, loads = series, _Loads(rig, a, report)
        _times(b, 1)  # the first of each is slow
        warm = {model: _model_time(rig, model) for model in ("label", "qa")}
        alone = {name: sorted(times)[rounds // 2] for name, times in _times(b, rounds).items()}
        window = {}
        for model, (seconds, count) in warm.items():
            more_seconds, more = _model_time(rig, model)
            window[model] = (more_seconds - seconds) / (more - count)
        bars = {name: _FACTOR * alone[name] + window[_PROBES[name][0]] for name in _PROBES}
        for title, row in [("Nothing: the median", alone), ("The bar", bars)]:
            rows.append([title, *(f"{seconds:.2f}" for seconds in row.values())])
        for load in (getattr(loads, kind) for kind in kinds):
            report.marks.append(time.time())
            with contextlib.contextmanager(load)():
                worst = {name: max(times) for name, times in _times(b, rounds).items()}
            a.clear()
            rows.append([str(load.__doc__), *(f"{seconds:.2f}" for seconds in worst.values())])
            slow = ", ".join(name for name in worst if worst[name] > bars[name])
            report.check(not slow, f"{load.__doc__}: B is within the bar. {slow}")
    report.note(
        f"B's seconds, the slowest of {rounds}. The bar is {_FACTOR} times as long as alone, plus "
        "one window."
    )
    report.table(["A holds", *_PROBES], rows)
    return report


def _model_time(rig: Rig, model: str) -> tuple[float, float]:
    seconds = rig.gauges.read("stage_seconds_total", model=model, stage="model")
    return seconds, rig.gauges.read("windows_total", model=model)


def _times(b: Tenant, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in _PROBES}
    for _ in range(rounds):
        for name, (_, probe) in _PROBES.items():
            started = time.perf_counter()
            probe(b)
            times[name].append(time.perf_counter() - started)
    return times
