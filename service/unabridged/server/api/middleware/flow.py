"""Flow control between Ray's proxy and the ingress.

Ray carries a body at the sender's pace, and holds all that the other side has yet to take. So each
side sends only a window ahead, and the other gives credit as it takes the bytes.
"""

import asyncio
import contextlib
import math
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

WINDOW = 2**19  # bytes

_CREDIT = "unabridged.credit"  # a message's type. In a scope, it says that the proxy gives credit.
_PIECE = 2**16  # bytes of a reply in one message
_GONE = {"type": "http.disconnect"}


class _Link:
    """One side's account of one request."""

    def __init__(self) -> None:
        self.inbox: asyncio.Queue[Message] = asyncio.Queue()
        self.is_over = False
        self._room: float = WINDOW
        self._owed = 0
        self._credited = asyncio.Event()

    async def receive(self) -> Message:
        if (message := await self.inbox.get())["type"] == _GONE["type"]:
            self.inbox.put_nowait(message)  # for whoever asks next
        return message

    async def wait_for_room(self) -> None:
        while self._room <= 0:
            self._credited.clear()
            await self._credited.wait()

    def credit(self, size: float) -> None:
        self._room += size
        self._credited.set()

    def sent(self, message: Message) -> None:
        self._room -= len(message.get("body", b""))

    def took(self, message: Message) -> Message | None:
        """The credit to give, once that is worth a message."""
        self._owed += len(message.get("body", b""))
        if self._owed < WINDOW // 2 or not message.get("more_body"):
            return None
        size, self._owed = self._owed, 0
        return {"type": _CREDIT, "size": size}

    @contextlib.contextmanager
    def filled_by(self, pump: Coroutine[Any, Any, None]) -> Iterator[None]:
        def end(task: asyncio.Task[None]) -> None:
            _ = task.cancelled() or task.exception()  # however it ended, the other side is gone
            self.inbox.put_nowait(_GONE)
            self.credit(math.inf)

        task = asyncio.create_task(pump)
        task.add_done_callback(end)
        try:
            yield
        finally:
            task.cancel()


@dataclass(frozen=True)
class ProxyFlow:
    app: ASGIApp
    prefixes: tuple[str, ...]  # of the paths that lead to an `IngressFlow`
    idle_timeout: float

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(self.prefixes):
            return await self.app(scope, receive, send)
        link, scope[_CREDIT] = _Link(), True

        async def pump() -> None:
            while (message := await receive())["type"] != _GONE["type"]:
                link.sent(message)
                link.inbox.put_nowait(message)
                if message.get("more_body"):
                    await link.wait_for_room()

        async def send_and_credit(message: Message) -> None:
            if message["type"] == _CREDIT:
                return link.credit(message["size"])
            if link.is_over:
                return None
            try:
                async with asyncio.timeout(self.idle_timeout):
                    await send(message)
            except TimeoutError:  # the client has stopped reading
                link.is_over = True
                link.inbox.put_nowait(_GONE)
            if credit := link.took(message):
                link.inbox.put_nowait(credit)
            return None

        with link.filled_by(pump()):
            return await self.app(scope, link.receive, send_and_credit)


@dataclass(frozen=True)
class IngressFlow:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if _CREDIT not in scope:
            return await self.app(scope, receive, send)
        link = _Link()

        async def pump() -> None:
            while (message := await receive())["type"] != _GONE["type"]:
                if message["type"] == _CREDIT:
                    link.credit(message["size"])
                else:
                    link.inbox.put_nowait(message)

        async def receive_and_credit() -> Message:
            if credit := link.took(message := await link.receive()):
                await send(credit)
            return message

        async def send_within_window(message: Message) -> None:
            for piece in _pieces(message):
                await link.wait_for_room()
                link.sent(piece)
                await send(piece)

        with link.filled_by(pump()):
            return await self.app(scope, receive_and_credit, send_within_window)


def _pieces(message: Message) -> Iterator[Message]:
    body, start = message.get("body", b""), 0
    while len(body) - start > _PIECE:
        yield {**message, "body": body[start : start + _PIECE], "more_body": True}
        start += _PIECE
    yield {**message, "body": body[start:]} if start else message
