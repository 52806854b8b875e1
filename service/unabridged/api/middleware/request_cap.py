"""Caps on the size of requests. They run in Ray's proxy, which would otherwise buffer any body."""

import asyncio
import contextlib

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.api import tus
from unabridged.api.problems import respond
from unabridged.config.settings import Settings
from unabridged.errors import OverloadError, ServiceError, TooLargeError

_LINGER_SECONDS = 10
_ALWAYS_WELCOME = 64 * 1024  # bytes; large bodies cannot lock small requests out


class RequestCap:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._limit = settings.max_request_size
        self._total_limit = max(settings.max_size_in_flight, settings.max_request_size)
        self._total = 0  # bytes received for requests that are still open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = int(Headers(scope=scope).get("content-length", 0))
        refusal = self._refusal(declared, self._total + declared)
        size, has_more, has_replied = 0, True, False

        async def receive_within_limits() -> Message:
            nonlocal size, has_more, refusal
            if not refusal:
                message = await receive()
                has_more = message.get("more_body", False)
                if num_bytes := len(message.get("body", b"")):
                    size += num_bytes
                    self._total += num_bytes
                    refusal = self._refusal(size, self._total)
                if not refusal:
                    return message
            return {"type": "http.disconnect"}

        async def send_unless_refused(message: Message) -> None:
            nonlocal has_replied
            if has_replied or not refusal:
                has_replied = True
                await send(message)

        try:
            if not refusal:
                await self._app(scope, receive_within_limits, send_unless_refused)
        finally:
            self._total -= size
        if refusal and not has_replied:
            await _refuse(refusal, receive, send, has_more=has_more)
        return None

    def _refusal(self, size: int, total: int) -> ServiceError | None:
        if size > self._limit:
            limit = self._limit.human_readable(separator=" ")
            return TooLargeError(
                f"The request is larger than the limit of {limit}. "
                f"Upload the file in smaller parts with tus, at {tus.PREFIX}."
            )
        if size > _ALWAYS_WELCOME and total > self._total_limit:
            return OverloadError("Too many large requests are open at once. Try again shortly.")
        return None


async def _refuse(error: ServiceError, receive: Receive, send: Send, *, has_more: bool) -> None:
    response = respond(error)
    response.headers["Tus-Resumable"] = tus.VERSION
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    # Closing on a client that is still sending would reset the connection and lose the reply.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while has_more:
                has_more = (await receive()).get("more_body", False)
    await send({"type": "http.response.body", "body": b""})
