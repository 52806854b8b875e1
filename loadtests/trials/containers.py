"""Build the images, start the Compose file, stream a document, restart, and find it again."""

import base64
import contextlib
import json
import time
from collections.abc import Sequence
from typing import Any

import httpx

from loadtests.cases import LONG_WORDS, QUESTIONS, contract
from loadtests.compose import Stack
from loadtests.report import Report
from loadtests.waiting import happens, until
from unabridged_client.errors import ServiceError

_START_SECONDS = 1800  # the first start may download and export the models
_CHUNK = 1000
_TEXT = contract(LONG_WORDS, seed=0).encode()
_CLAUSE = "Invoices are paid within 45 days."
_HALF = len(_TEXT) // 2
_TUS = {"Tus-Resumable": "1.0.0"}


def run(stack: Stack, images: Sequence[str], seconds: int) -> Report:
    """The first of `images` starts and is restarted. Then the last takes over its volumes."""
    report = Report("Containers")
    stack.compose("config", "--quiet")  # a missing Compose shows before the long builds
    sizes = {target: stack.build(target) for target in [*images, "loadtests"]}
    report.table(["Image", "GB"], [(name, f"{size / 1e9:.2f}") for name, size in sizes.items()])
    if "slim" in images:
        _refuse_checkpoint(stack, report)
    headers = {"Authorization": f"Bearer {stack.key}"}
    with httpx.Client(base_url=stack.url, headers=headers, timeout=120, trust_env=False) as api:
        try:
            _use(stack, api, report, images, seconds)
        except (ServiceError, TimeoutError, httpx.HTTPError) as error:
            report.check(False, f"{error} The containers' output is in containers.log.")
        finally:
            stack.down("--volumes")
    return report


def _refuse_checkpoint(stack: Stack, report: Report) -> None:
    command = "unabridged", "serve", "--host", "127.0.0.1", "--model", "qa=owner/checkpoint"
    options = "--rm", "--network", "none"
    done = stack.engine("run", *options, "unabridged:slim", *command, may_fail=True)
    report.check(
        done.returncode == 1 and "ready bundles" in done.stderr and "Traceback" not in done.stderr,
        f"Given a checkpoint, the slim image says: {done.stderr.strip()[-400:]}",
    )


def _use(
    stack: Stack, api: httpx.Client, report: Report, images: Sequence[str], seconds: int
) -> None:
    stack.up(images[0])
    _wait(stack, api)
    status = api.get("/v1/models", headers={"Authorization": "Bearer wrong"}).status_code
    report.check(status == 401, f"A wrong key gets {status}.")
    whole = _begin(api, _TEXT)
    result = _result(api, whole)
    halves = [_begin(api, _TEXT[:_HALF]) for _ in range(2)]
    filed = {"collection": "terms", "name": "terms.html"}
    api.post("/v1/documents", params=filed, content=f"<p>{_CLAUSE}").raise_for_status()
    report.check(happens(lambda: _is_found(api), 120), "A search finds a file that was added.")

    def find_again(when: str) -> None:
        _wait(stack, api)
        text = api.get(f"/v1/documents/{whole}/text").content
        is_kept = text == _TEXT and _result(api, whole) == result
        report.check(is_kept, f"{when}, the streamed document and its answers are there.")
        _send(api, half := halves.pop(), _HALF, _TEXT)
        is_same = _result(api, half) == result
        report.check(is_same, f"{when}, an upload goes on from its middle, to the same answers.")
        report.check(happens(lambda: _is_found(api), 120), f"{when}, the search finds the file.")

    load = "-e", f"LOADTEST_SECONDS={seconds}", "-e", "LOADTEST_USERS=2"
    done = stack.compose("run", "--rm", "-T", *load, "locust", may_fail=True)
    report.check(not done.returncode, "Locust gets only right results.")
    report.note(done.stdout + done.stderr[-2000:] * bool(done.returncode))
    report.check(happens(lambda: _is_scraped(stack), 60), "Prometheus scrapes the service.")
    scraped = time.time()
    is_healthy = happens(
        lambda: stack.inspect("unabridged", ".State.Health.Status") == "healthy", 60, pause=2
    )
    report.check(is_healthy, "The image's health check passes.")

    stack.compose("restart", "unabridged", "redis", "prometheus")
    find_again("After a restart")
    stack.compose("stop", "unabridged")
    status = int(stack.inspect("unabridged", ".State.ExitCode"))
    report.check(status == 0, f"The service stops with status {status}.")
    stack.down()
    stack.up(images[-1])
    find_again(f"In new containers, with the {images[-1]} image")
    report.check(happens(lambda: _is_scraped(stack, scraped), 60), "Prometheus has its history.")


def _wait(stack: Stack, api: httpx.Client) -> None:
    def is_ready() -> bool:
        with contextlib.suppress(httpx.TransportError):
            return api.get("/readyz").is_success
        if stack.inspect("unabridged", ".RestartCount") != "0":
            raise ServiceError("The service ended as it started.")
        return False

    until(is_ready, "the service to be ready", _START_SECONDS, pause=3)


def _begin(api: httpx.Client, data: bytes) -> str:
    """Stream the start of the text, with a question that is read as the bytes arrive."""
    readings = base64.b64encode(json.dumps([{"questions": QUESTIONS}]).encode()).decode()
    about = {"Upload-Length": str(len(_TEXT)), "Upload-Metadata": f"readings {readings}"}
    created = api.post("/v1/uploads", headers=_TUS | about).raise_for_status()
    _send(api, id := created.headers["Location"].rpartition("/")[2], 0, data)
    return id


def _send(api: httpx.Client, id: str, start: int, data: bytes) -> None:
    for offset in range(start, len(data), _CHUNK):
        headers = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
        chunk = data[offset : offset + _CHUNK]
        api.patch(f"/v1/uploads/{id}", content=chunk, headers=_TUS | headers).raise_for_status()


def _result(api: httpx.Client, id: str) -> object:
    """Where each question's answers are."""

    def reading() -> Any:
        return api.get(f"/v1/documents/{id}").raise_for_status().json()["readings"][0]

    until(lambda: reading()["status"] in ("done", "failed"), "a reading to end", 300, pause=1)
    if (ended := reading())["status"] == "failed":
        raise ServiceError(f"A reading failed: {ended['error']}")
    return [
        (each["status"], [(answer["start"], answer["text"]) for answer in each["answers"]])
        for each in ended["result"]["results"]
    ]


def _is_found(api: httpx.Client) -> bool:
    reply = api.post("/v1/search", json={"query": "invoices", "collection": "terms"})
    return [hit["text"].strip() for hit in reply.raise_for_status().json()["hits"]] == [_CLAUSE]


def _is_scraped(stack: Stack, moment: float | None = None) -> bool:
    query = {"query": 'up{job="unabridged"} == 1', "time": str(moment or time.time())}
    with contextlib.suppress(httpx.HTTPError):
        reply = httpx.get(f"{stack.prometheus_url}/api/v1/query", params=query, trust_env=False)
        return bool(reply.raise_for_status().json()["data"]["result"])
    return False
