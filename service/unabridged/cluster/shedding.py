"""Refusing overload in Ray's proxy, where a refusal costs a small part of what it does further in.

The proxy knows no keys, models or limits. It learns from the ingress's own 429 how many such
requests are too many, and repeats that reply for as long as it holds.
"""

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.server.api.middleware.observer import ROUTE
from unabridged_client.errors import OverloadError

IS_WHOLE = "unabridged.whole"  # in a scope: it asks a model, and all of its body has come

_ASKS = re.compile(r"/v1/(?!documents|uploads|reviews)|/(models/|predict|embed|rerank)")
_MODEL = re.compile(rb'"(?:model|rerank)"\s*:\s*("[^"]{0,200}"|true)')
_MAX_BODY = 2**20  # bytes that are read here, to see which model they name
_PEEK_SECONDS = 0.2  # a slow body goes on unread, so that its key is checked
_HOLDS_SECONDS = 1.0  # as in its Retry-After
_REPEATED = (b"content-type", b"content-length", b"retry-after")


@dataclass
class _Alike:
    """The open requests of one key, to one route and model."""

    num_open: int = 0
    limit: int = 0
    until: float = 0
    refusal: list[Message] = field(default_factory=list)


class Shedding:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._open: dict[tuple[object, ...], _Alike] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_ask = scope.get("method") == "POST" and _ASKS.match(scope["path"])
        if not is_ask or not 0 < int(headers.get("content-length", 0)) <= _MAX_BODY:
            return await self._app(scope, receive, send)
        taken: list[Message] = []
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PEEK_SECONDS):
                while not taken or taken[-1].get("more_body"):
                    taken.append(await receive())
                scope[IS_WHOLE] = taken[-1]["type"] == "http.request"
        models = _MODEL.findall(b"".join(message.get("body", b"") for message in taken))[:4]
        key = headers.get("authorization"), scope["path"], scope["query_string"], *models
        alike = self._open.setdefault(key, _Alike())
        if time.monotonic() < alike.until and alike.num_open >= alike.limit:
            for message in alike.refusal:
                await send(dict(message))
            return None
        refusal: list[Message] = []

        async def receive_again() -> Message:
            return taken.pop(0) if taken else await receive()

        async def send_and_learn(message: Message) -> None:
            if message.get("status") == OverloadError.status:
                kept = tuple(pair for pair in message["headers"] if pair[0] in _REPEATED)
                start = {name: message.get(name) for name in ("type", "status", ROUTE)}
                refusal.append(start | {"headers": kept})
            elif refusal:
                refusal.append(message)
                if not message.get("more_body"):
                    alike.refusal, alike.limit = refusal, max(alike.num_open - 1, 1)
                    alike.until = time.monotonic() + _HOLDS_SECONDS
            await send(message)

        alike.num_open += 1
        try:
            return await self._app(scope, receive_again, send_and_learn)
        finally:
            alike.num_open -= 1
            if not alike.num_open:
                del self._open[key]
