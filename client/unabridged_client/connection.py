"""Requests to one service, repeated while they fail for a passing reason.

Every request that the clients make is safe to repeat.
"""

import asyncio
import contextlib
import ipaddress
import os
import random
import time
from typing import Any, TypeVar

import anyio
import httpx
from pydantic import BaseModel, ValidationError

from unabridged_client.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    ServiceError,
    TemporaryError,
    UnabridgedError,
)
from unabridged_client.schema.service import Problem

M = TypeVar("M", bound=BaseModel)


_PASSING = (408, 429, 502, 503, 507)
_ABOUT_INPUT = (413, 415, 422)
_KINDS = {404: NotFoundError, 409: ConflictError} | dict.fromkeys(_PASSING, TemporaryError)
_FIRST_DELAY, _MAX_DELAY = 0.1, 5.0  # seconds


class Connection:
    def __init__(self, url: str | None, api_key: str | None, patience: float) -> None:
        address = _address(url or os.environ.get("UNABRIDGED_URL") or "127.0.0.1:8000")
        # The service reads this variable too, as a list of KEY or NAME:KEY.
        entry = (api_key or os.environ.get("UNABRIDGED_API_KEY", "")).split(",")[0]
        key = entry.rpartition(":")[2].strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key may hold only printable ASCII characters.")
        self.http = httpx.AsyncClient(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(120, connect=10),
            limits=httpx.Limits(max_connections=None),
            trust_env=not is_loopback(address.host),  # a proxy cannot reach this machine
        )
        self._url = str(address.copy_with(userinfo=b""))
        self._patience = patience
        self._was_reached = False

    async def request(
        self, method: str, path: str, *, stream: bool = False, retry: bool = True, **parts: Any
    ) -> httpx.Response:
        """The reply, if it is a success."""
        backoff = self.backoff()
        while True:
            asked = 0.0
            try:
                request = self.http.build_request(method, path, **parts)
                response = await self.http.send(request, stream=stream)
                if not response.is_success:
                    await response.aread()
            except httpx.TransportError as cause:
                error: UnabridgedError = self.lost(cause)
                if not self._was_reached and isinstance(
                    cause, httpx.ConnectError | httpx.ConnectTimeout
                ):
                    raise error from None  # more likely a wrong address than a restart
            else:
                self._was_reached = True
                if response.is_success:
                    return response
                error = self._refusal(response)
                after = response.headers.get("retry-after", "")
                asked = float(after) if after.isdecimal() else 0
            if not retry or not isinstance(error, TemporaryError):
                raise error
            await backoff.wait(error, asked)

    async def fetch(self, kind: type[M], method: str, path: str, **parts: Any) -> M:
        return self.parse(kind, (await self.request(method, path, **parts)).content)

    async def discard(self, path: str, **parts: Any) -> None:
        """Delete what nobody else knows of, even while being cancelled. Or it will expire."""
        with anyio.CancelScope(shield=True), contextlib.suppress(UnabridgedError):
            await self.request("DELETE", path, retry=False, **parts)

    def parse(self, kind: type[M], body: bytes | str) -> M:
        try:
            return kind.model_validate_json(body)
        except ValidationError:
            raise self.stranger() from None

    def backoff(self) -> "Backoff":
        return Backoff(self._patience)

    def lost(self, cause: httpx.TransportError) -> TemporaryError:
        return TemporaryError(f"Cannot reach {self._url}: {str(cause) or type(cause).__name__}.")

    def stranger(self, detail: str = "") -> UnabridgedError:
        return UnabridgedError(f"{self._url} did not answer as Unabridged does{detail}.")

    def _refusal(self, response: httpx.Response) -> UnabridgedError:
        status = response.status_code
        try:
            detail = Problem.model_validate_json(response.content).detail
        except ValidationError:  # a proxy's reply, or one to HEAD
            detail = f"{self._url} answered {status} {response.reason_phrase}."
        if status in _ABOUT_INPUT:
            return InputError(detail)
        error = _KINDS.get(status, ServiceError)(detail)
        error.status = status
        return error


class Backoff:
    """Waits that grow between tries, until `patience` seconds have passed since the first."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._deadline: float | None = None
        self._delay = _FIRST_DELAY

    async def wait(self, error: UnabridgedError, at_least: float = 0) -> None:
        """Wait before another try, or raise the error of the last."""
        self._deadline = self._deadline or time.monotonic() + self._patience
        seconds = at_least + self._delay * random.uniform(0.5, 1)  # so that clients spread out
        if time.monotonic() + seconds > self._deadline:
            raise error
        self._delay = min(self._delay * 2, _MAX_DELAY)
        await asyncio.sleep(seconds)


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    except httpx.InvalidURL:
        pass
    raise InputError(f"{url!r} is not the address of a service, such as http://127.0.0.1:8000.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
