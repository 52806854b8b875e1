"""The cap on a request's size. It runs in Ray's proxy, which would otherwise buffer any body."""

import asyncio
import contextlib
from dataclasses import dataclass

from pydantic import ByteSize
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.api import tus
from unabridged.api.problems import problem

_LINGER_SECONDS = 10


@dataclass(frozen=True)
class RequestCap:
    app: ASGIApp
    limit: ByteSize

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if int(Headers(scope=scope).get("content-length", 0)) > self.limit:
            return await self._refuse(receive, send, has_more=True)
        size, has_more, has_replied = 0, True, False

        async def receive_within_limit() -> Message:
            nonlocal size, has_more
            if size <= self.limit:
                message = await receive()
                size += len(message.get("body", b""))
                has_more = message.get("more_body", False)
                if size <= self.limit:
                    return message
            return {"type": "http.disconnect"}

        async def send_unless_over(message: Message) -> None:
            nonlocal has_replied
            if has_replied or size <= self.limit:
                has_replied = True
                await send(message)

        await self.app(scope, receive_within_limit, send_unless_over)
        if size > self.limit and not has_replied:
            await self._refuse(receive, send, has_more=has_more)
        return None

    async def _refuse(self, receive: Receive, send: Send, *, has_more: bool) -> None:
        detail = (
            f"The request is larger than the limit of {self.limit.human_readable(separator=' ')}. "
            f"Upload the file in smaller parts with tus, at {tus.PREFIX}."
        )
        response = problem(413, detail, {"Tus-Resumable": tus.VERSION})
        await send({"type": "http.response.start", "status": 413, "headers": response.raw_headers})
        await send({"type": "http.response.body", "body": response.body, "more_body": True})
        # Closing on a client that is still sending would reset the connection and lose the reply.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while has_more:
                    has_more = (await receive()).get("more_body", False)
        await send({"type": "http.response.body", "body": b""})
