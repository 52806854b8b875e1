"""What a user does with a case, checking every reply."""

import base64
import json
import random
import secrets
import time
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

from loadtests.workload import Ask, Case, Json, Workload, difference, route_of

_TUS = {"Tus-Resumable": "1.0.0"}
_UPLOAD, _DOCUMENT = "/v1/uploads/{document_id}", "/v1/documents/{document_id}"
_POLL_SECONDS = 0.25
_READING_SECONDS = 300  # after the last byte


class RefusedError(Exception):
    """The service is overloaded, and said when to come back."""


class WrongError(Exception):
    """The service answered, with something else than it should."""


@dataclass(frozen=True)
class Visitor:
    request: Callable[..., Any]  # of locust's HTTP client
    workload: Workload
    draw: random.Random

    def visit(self, case: Case) -> None:
        if case.kind == "uploads":
            self._upload(case)
        elif case.kind == "questions":
            self._store_and_ask(case)
        else:
            self._ask(case, {"text": case.text})

    def _ask(self, case: Case, source: Json) -> None:
        for ask in case.asks:
            response = self._send(
                "POST", route_of(ask.request), json=ask.request | source, is_first="text" in source
            )
            self._check(response.json(), ask)

    def _store_and_ask(self, case: Case) -> None:
        """A new document each time: one that has been asked already would answer from the store."""
        body, once = {"text": case.text}, _once()
        id = self._send("POST", "/v1/documents", json=body, headers=once, is_first=True).json()[
            "id"
        ]
        self._ask(case, {"document_id": id})
        self._delete(id)

    def _upload(self, case: Case) -> None:
        data = case.text.encode()
        readings = base64.b64encode(json.dumps([ask.request for ask in case.asks]).encode())
        about = {
            "Upload-Length": str(len(data)),
            "Upload-Metadata": f"readings {readings.decode()}",
        }
        created = self._send("POST", "/v1/uploads", headers=_TUS | about | _once(), is_first=True)
        id, offset = created.headers["Location"].rpartition("/")[2], 0
        while offset < len(data):
            size = self.draw.randint(1, 2 * self.workload.chunk_size)
            offset = self._append(id, offset, data[offset : offset + size])
            time.sleep(self.workload.chunk_pause)

        results = {each["request"]["model"]: each["result"] for each in self._ended_readings(id)}
        for ask in case.asks:
            self._check(results.get(ask.request["model"]), ask)
        if self._send("GET", f"{_DOCUMENT}/text", id).content != data:
            raise WrongError("the stored text is not what was sent")
        self._delete(id)

    def _append(self, id: str, offset: int, chunk: bytes) -> int:
        headers = _TUS | {"Upload-Offset": str(offset)}
        headers["Content-Type"] = "application/offset+octet-stream"
        response = self._send("PATCH", _UPLOAD, id, data=chunk, headers=headers, also=[409])
        if response.status_code == 409:  # as when a chunk was stored and the reply was lost
            response = self._send("HEAD", _UPLOAD, id, headers=_TUS)
        if (stored := int(response.headers["Upload-Offset"])) <= offset:
            raise WrongError(
                f"{offset} bytes were acknowledged, and after more {stored} are stored"
            )
        return stored

    def _ended_readings(self, id: str) -> list[Json]:
        deadline = time.monotonic() + _READING_SECONDS
        while time.monotonic() < deadline:
            readings: list[Json] = self._send("GET", _DOCUMENT, id).json()["readings"]
            if errors := [each["error"] for each in readings if each["status"] == "failed"]:
                raise RuntimeError(f"a reading failed: {errors[0]}")
            if all(each["status"] == "done" for each in readings):
                return readings
            time.sleep(_POLL_SECONDS)
        raise TimeoutError(f"the readings did not end within {_READING_SECONDS} s")

    def _delete(self, id: str) -> None:
        self._send("DELETE", _DOCUMENT, id, also=[404] if self.workload.patience else [])

    def _check(self, reply: Json | None, ask: Ask) -> None:
        if found := difference(reply, ask.expected, self.workload.tolerance):
            raise WrongError(found)

    def _send(
        self,
        method: str,
        route: str,
        id: str = "",
        *,
        is_first: bool = False,
        also: Container[int] = (),
        **options: Any,
    ) -> Any:
        """A visit that is refused at its first request ends. Any later one waits its turn."""
        started = time.monotonic()
        while True:
            response = self.request(method, route.format(document_id=id), name=route, **options)
            status, waited = response.status_code, time.monotonic() - started
            if 200 <= status < 300 or status in also:
                return response
            is_refusal = status == 429 and "Retry-After" in response.headers
            if is_refusal and is_first:
                raise RefusedError
            is_outage = status in (0, 503) and waited < self.workload.patience
            if not (is_outage or (is_refusal and waited < _READING_SECONDS)):
                cause = response.text if status else getattr(response, "error", "")
                raise RuntimeError(f"{method} {route} gave {status}: {cause!s:.300}")
            time.sleep(float(response.headers.get("Retry-After", 1)))


def _once() -> dict[str, str]:
    return {"Idempotency-Key": secrets.token_hex(16)}
