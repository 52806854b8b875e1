"""Requests that go from Ray's proxy to the ingress on a line, whole, and come back whole."""

import asyncio
import uuid
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.cluster.lines import Line
from unabridged.cluster.shedding import IS_WHOLE


@dataclass(frozen=True)
class Shortcut:
    """The proxy's end. If the ingress dies under a request, it says nothing, as Ray does."""

    app: ASGIApp
    line: Line

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_plain = scope.get(IS_WHOLE) and "event-stream" not in headers.get("accept", "").lower()
        if not (is_plain and await self.line.is_up()):
            return await self.app(scope, receive, send)
        body = [await receive()]
        while body[-1].get("more_body"):
            body.append(await receive())
        label = b"x-request-id", (headers.get("x-request-id") or str(uuid.uuid4())).encode()
        others = [pair for pair in scope["headers"] if pair[0] != label[0]]
        reply = self.line.call(({**scope, "headers": [*others, label]}, body))
        leaving = asyncio.ensure_future(receive())  # all that can still come is a disconnect
        try:
            await asyncio.wait([reply, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            reply.cancel()
        for message in () if reply.cancelled() or reply.exception() else reply.result():
            if "headers" in message:
                message["headers"] = [*message["headers"], label]
            await send(message)
        return None


async def answer(app: ASGIApp, request: tuple[Scope, list[Message]]) -> list[Message]:
    """The ingress's end."""
    scope, body = request
    reply: list[Message] = []

    async def receive() -> Message:
        return body.pop(0) if body else await asyncio.Future()  # a client that leaves cancels this

    async def send(message: Message) -> None:
        reply.append(message)

    await app(scope, receive, send)
    return reply
