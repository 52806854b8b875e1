"""Caps on the size, pace and number of requests. They run in Ray's proxy too, which has none."""

import asyncio
import contextlib
from collections.abc import Callable

from pydantic import ByteSize
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.config.settings import Settings
from unabridged.server.api import tus
from unabridged.server.api.middleware.flow import WINDOW
from unabridged.server.api.problems import respond
from unabridged.server.sharing.room import Room
from unabridged_client.errors import IdleError, OverloadError, ServiceError, TooLargeError

_LINGER_SECONDS = 10
_ALWAYS_WELCOME = 64 * 1024  # bytes; large bodies cannot lock small requests out


class RequestCap:
    def __init__(self, app: ASGIApp, settings: Settings, part: Callable[[int], int] = int) -> None:
        """`part` gives this process's part of a limit of the whole service."""
        self._part = part
        self._app = app
        self._settings = settings
        self._in_flight = max(settings.max_size_in_flight, settings.max_request_size)
        self._bytes = Room(self._in_flight)
        self._requests = Room(settings.max_open_requests)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        # The proxy has no keys, so there each key stands for a tenant.
        tenant = scope.get("tenant") or headers.get("authorization", "")
        num_places = int("tenant" in scope)  # probes need none
        limit, most_held = self._limits(scope, headers)
        size, held, has_more, has_replied = 0, 0, True, False
        idle = self._settings.idle_timeout

        def refusal_at(total_size: int) -> ServiceError | None:
            wanted = min(total_size, most_held)
            if total_size > limit:
                return _too_large(limit, scope)
            self._bytes.limit = max(self._part(self._in_flight), wanted)  # one always fits
            if wanted > max(held, _ALWAYS_WELCOME) and not self._bytes.fits(tenant, wanted - held):
                return OverloadError("Too many large requests are open at once. Try again shortly.")
            return None

        refusal = refusal_at(int(headers.get("content-length", 0)))
        if num_places and not self._requests.fits(tenant, 1):
            refusal = OverloadError("You have too many requests open. Try again shortly.")

        async def receive_within_limits() -> Message:
            nonlocal size, held, has_more, refusal
            if not refusal:
                try:
                    async with asyncio.timeout(idle if has_more else None):
                        message = await receive()
                except TimeoutError:
                    refusal, has_more = IdleError(f"The body stopped coming for {idle:g} s."), False
                    return {"type": "http.disconnect"}
                has_more = message.get("more_body", False)
                size += len(message.get("body", b""))
                if not (refusal := refusal_at(size)):
                    self._bytes.add(tenant, min(size, most_held) - held)
                    held = min(size, most_held)
                    return message
            return {"type": "http.disconnect"}

        async def send_unless_refused(message: Message) -> None:
            nonlocal has_replied
            if has_replied or not refusal:
                has_replied = True
                await send(message)

        self._requests.add(tenant, num_places)
        try:
            if not refusal:
                await self._app(scope, receive_within_limits, send_unless_refused)
        finally:
            self._bytes.add(tenant, -held)
            self._requests.add(tenant, -num_places)
        if refusal and not has_replied:
            await _refuse(refusal, receive, send, has_more=has_more)
        return None

    def _limits(self, scope: Scope, headers: Headers) -> tuple[int, int]:
        """The largest body, and how much of it can be held at once."""
        limit = self._settings.max_request_size
        if tus.is_upload(scope):
            limit = max(limit, self._settings.max_document_size)
            if "upload-checksum" not in headers:  # it is stored as it streams
                return limit, min(WINDOW, self._in_flight)
        return min(limit, self._in_flight), limit


def _too_large(limit: int, scope: Scope) -> TooLargeError:
    cure = "Split the file, or send it in smaller parts."
    if not tus.is_upload(scope):
        cure = f"Upload the file with tus, at {tus.PREFIX}."
    size = ByteSize(limit).human_readable(separator=" ")
    return TooLargeError(f"The request is larger than the limit of {size}. {cure}")


async def _refuse(error: ServiceError, receive: Receive, send: Send, *, has_more: bool) -> None:
    response = respond(error)
    response.headers["Tus-Resumable"] = tus.VERSION
    if isinstance(error, IdleError):
        response.headers["Connection"] = "close"
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    # Closing on a client that is still sending would reset the connection and lose the reply.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while has_more:
                has_more = (await receive()).get("more_body", False)
    await send({"type": "http.response.body", "body": b""})
