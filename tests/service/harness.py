"""A client for tests, and the real service around in-process replicas."""

import base64
import contextlib
import functools
import itertools
import json
import socket
import sqlite3
import threading
import time
from dataclasses import dataclass, field

import httpx
import pytest
import redis
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from unabridged.cluster import proxy
from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.programs import conclude
from unabridged.local.host import LocalHost
from unabridged.server.api.app import build_app
from unabridged.server.ingress import Ingress
from unabridged.server.replica.worker import Worker
from unabridged.store.opening import open_store
from unabridged_client.schema.tasks import TASKS, task_of
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import open_runner

TUS = {"Tus-Resumable": "1.0.0"}
BYTES = TUS | {"Content-Type": "application/offset+octet-stream"}
_TLS = httpx.create_ssl_context(trust_env=False)  # or each client reads the certificates again


def until(condition, seconds=60):
    """Wait for a true value. The limit only ends a test that hangs; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def eventually(condition, seconds=60):
    """`until`, for a condition that lasts. It looks ever more seldom, since a look costs work."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "waited in vain"
        time.sleep(min(0.02 + waited / 10, 0.5))
    return value


def runner_of(model):
    return _runner(model.bundle.path, model.runtime)


@functools.cache
def _runner(path, runtime):
    return open_runner(Bundle.open(path), runtime, 1)


def read_directly(model, text, with_layout=True, **options):
    """The reply of one uninterrupted reading: no store, no slices, no HTTP."""
    plan = Catalog([model], Settings()).plan(TASKS[task_of(options)].options(**options))
    reader = WindowReader(model.bundle, runner_of(model))
    program = conclude(plan, [reader.read(text, task) for task in plan.tasks], text * with_layout)
    return LocalHost({model.name: reader}).run(program).model_dump(mode="json")


def same_as(expected):
    """Equal to this reply, with scores within 1e-4, whichever document it is about."""

    class Anything:
        __hash__ = None

        def __eq__(self, other):
            return True

    if isinstance(expected, dict):
        return {k: Anything() if k == "document" else same_as(v) for k, v in expected.items()}
    if isinstance(expected, list):
        return [same_as(value) for value in expected]
    return pytest.approx(expected, abs=1e-4) if isinstance(expected, float) else expected


def assert_problem(response, status, words):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert words in response.json()["detail"]


def metadata(**fields):
    values = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items()}
    return ",".join(f"{k} {base64.b64encode(v.encode()).decode()}" for k, v in values.items())


def leftovers(settings):
    """Everything in the store."""
    if settings.redis:
        with redis.Redis.from_url(settings.redis.get_secret_value()) as client:
            return client.keys()
    with contextlib.closing(sqlite3.connect(settings.data_dir / "store.sqlite3")) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return [row for [table] in tables for row in db.execute(f"SELECT * FROM {table}")]


class Api(httpx.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, timeout=120, trust_env=False, verify=_TLS, **options)
        self.url = url

    def ask(self, **body):
        return self.ok(self.post(f"/v1/{task_of(body)}", json=body))

    def store(self, text, **fields):
        return self.ok(self.post("/v1/documents", json={"text": text, **fields}))["id"]

    def begin_upload(self, length=None, **fields):
        size = {"Upload-Defer-Length": "1"} if length is None else {"Upload-Length": str(length)}
        headers = TUS | size | {"Upload-Metadata": metadata(**fields)}
        response = self.post("/v1/uploads", headers=headers)
        assert response.status_code == 201, response.text
        return response.headers["location"].rpartition("/")[2]

    def append(self, id, offset, data, **headers):
        headers = BYTES | {"Upload-Offset": str(offset)} | headers
        return self.patch(f"/v1/uploads/{id}", content=data, headers=headers)

    def append_all(self, id, chunks, offset=0):
        for chunk in chunks:
            response = self.append(id, offset, chunk)
            assert response.status_code == 204, response.text
            offset += len(chunk)

    def offset(self, id):
        response = self.head(f"/v1/uploads/{id}", headers=TUS).raise_for_status()
        return int(response.headers["upload-offset"])

    def start(self, id, **request):
        return self.ok(self.post(f"/v1/documents/{id}/readings", json=request))["id"]

    def readings(self, id):
        return self.ok(self.get(f"/v1/documents/{id}"))["readings"]

    def ended(self, id):
        """A document's readings, once none is running."""
        eventually(lambda: all(each["status"] != "running" for each in self.readings(id)), 180)
        return self.readings(id)

    def events(self, path, **headers):
        with self.stream("GET", f"/v1/documents/{path}/events", headers=headers) as response:
            fields = {}
            for line in response.raise_for_status().iter_lines():
                if line:
                    fields.update([line.split(": ", 1)])
                elif "data" in fields:
                    yield int(fields["id"]), fields["event"], json.loads(fields.pop("data"))

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"unabridged_{name}" and labels.items() <= sample.labels.items()
        )

    def send_raw(self, request_line, headers, body=b""):
        """An open socket on which a request has been begun."""
        connection = socket.create_connection((self.base_url.host, self.base_url.port))
        headers = {"Host": self.base_url.netloc.decode()} | headers
        lines = [f"{request_line} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        connection.sendall("\r\n".join(lines).encode() + body)
        return connection

    @staticmethod
    def ok(response):
        assert response.is_success, response.text
        return response.json()


@dataclass
class Watched:
    """A real runner that a test can watch, hold up or break."""

    runner: object
    before: object = None
    num_passes: int = 0
    batch_tokens: int = 0

    def run(self, passes):
        if self.before:
            self.before(passes)
        self.num_passes += len(passes)
        return self.runner.run(passes)


@dataclass
class TakingTurns:
    """Several replicas, each given the next piece of work in turn."""

    workers: list
    turns: itertools.count = field(default_factory=itertools.count)

    async def do(self, work):
        return await self.workers[next(self.turns) % len(self.workers)].do(work)

    async def count(self):
        return len(self.workers)


def proxied(app, settings):
    outer = app
    for kind, arguments, options in proxy.middleware(settings):
        outer = kind(outer, *arguments, **options)

    async def serve(scope, receive, send):
        await (outer if scope["type"] == "http" else app)(scope, receive, send)

    return serve


@contextlib.contextmanager
def local_service(settings, models, is_proxied=False, ingresses=None):
    """With `is_proxied`, requests pass through the middleware of Ray's proxy too."""
    runners = {model.name: Watched(runner_of(model)) for model in models}
    replicas = {
        model.name: TakingTurns(
            [
                Worker(model, runners[model.name], open_store(settings), settings)
                for _ in range(settings.replicas)
            ]
        )
        for model in models
    }
    ingress = Ingress(settings, models, replicas, open_store(settings), ingresses)
    app = build_app(ingress)
    config = uvicorn.Config(
        proxied(app, settings) if is_proxied else app, log_config=None, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: server.started)
        try:
            with Api(f"http://127.0.0.1:{listener.getsockname()[1]}") as api:
                api.ingress, api.runners, api.replicas = ingress, runners, replicas
                yield api
        finally:
            server.should_exit = True
            thread.join()
