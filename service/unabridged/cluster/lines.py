"""Lines: Unix sockets between the processes of a private Ray, for calls that need no routing.

A call through Ray Serve takes milliseconds of processor time. Where a deployment has exactly
one replica there is nothing to choose, so its callers take the line whenever it is up, and Ray
otherwise. Only the service's own user can enter the sockets' folder.
"""

import asyncio
import contextlib
import itertools
import os
import pickle
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "RAY_UNABRIDGED_LINES"  # a private Ray sets it for its processes
INGRESS = "ingress"

_HANG_UP = -1  # in place of a call's number

Answer = Callable[[Any], Awaitable[object]]  # it takes and gives anything but None


def path_of(name: str) -> Path | None:
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder, name) if folder else None


class _Connection(asyncio.Protocol):
    """It carries pairs of a call's number and a value, each pickled after its length."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._transport: Any = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= (end := 8 + int.from_bytes(buffer[:8])):
            number, value = pickle.loads(buffer[8:end])
            del buffer[:end]
            self.take(number, value)

    def send(self, number: int, value: object = None) -> None:
        data = pickle.dumps((number, value), pickle.HIGHEST_PROTOCOL)
        if not self._transport.is_closing():
            self._transport.write(len(data).to_bytes(8) + data)

    def take(self, number: int, value: Any) -> None:
        raise NotImplementedError


class _Answering(_Connection):
    def __init__(self, answer: Answer, on_made: Callable[["_Answering"], None]) -> None:
        super().__init__()
        self._on_made = on_made
        self.closed = asyncio.Event()
        self._answer = answer
        self._calls: dict[int, asyncio.Task[None]] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._on_made(self)

    def take(self, number: int, value: Any) -> None:
        """None cancels a call."""
        if value is not None:
            self._calls[number] = asyncio.create_task(self._reply(number, value))
        elif call := self._calls.pop(number, None):
            call.cancel()

    def connection_lost(self, exc: Exception | None) -> None:
        for call in self._calls.values():
            call.cancel()
        self.closed.set()

    async def _reply(self, number: int, value: Any) -> None:
        try:
            self.send(number, await self._answer(value))
        except BaseException:  # its message may quote a document
            self.send(number)
        finally:
            self._calls.pop(number, None)


class Listener:
    """A replica's end."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._server: asyncio.Server | None = None
        self._has_hung_up = False
        self._connections: list[_Answering] = []

    async def open(self, path: Path) -> None:
        accept = partial(_Answering, self._answer, self._greet)
        self._server = await asyncio.get_running_loop().create_unix_server(accept, str(path))

    def hang_up(self) -> None:
        """Tell the callers to send no more. What they have sent meanwhile is still answered."""
        self._has_hung_up = True
        if self._server:
            self._server.close()
        for connection in self._connections:
            connection.send(_HANG_UP)

    async def drain(self) -> None:
        self.hang_up()
        for connection in self._connections:
            await connection.closed.wait()

    def _greet(self, connection: _Answering) -> None:
        self._connections = [each for each in self._connections if not each.closed.is_set()]
        self._connections.append(connection)
        if self._has_hung_up:
            connection.send(_HANG_UP)


class _Calling(_Connection):
    def __init__(self) -> None:
        super().__init__()
        self.is_up = True
        self._numbers = itertools.count()
        self._calls: dict[int, asyncio.Future[Any]] = {}

    def call(self, value: object) -> asyncio.Future[Any]:
        self.send(number := next(self._numbers), value)
        reply = self._calls[number] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(lambda _: self._end(number))
        return reply

    def take(self, number: int, value: Any) -> None:
        if number == _HANG_UP:
            self.is_up = False
            self._close_if_done()
        elif (reply := self._calls.get(number)) and not reply.done():
            if value is None:
                reply.set_exception(ConnectionError("The replica gave no reply."))
            else:
                reply.set_result(value)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_up = False
        for number in self._calls:
            self.take(number, None)

    def _end(self, number: int) -> None:
        if self._calls.pop(number).cancelled():
            self.send(number)
        self._close_if_done()

    def _close_if_done(self) -> None:
        if not (self.is_up or self._calls):
            self._transport.close()


class Line:
    """A caller's end. It connects again once another replica listens."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._connection: _Calling | None = None
        self._connecting = asyncio.Lock()

    async def is_up(self) -> bool:
        if self._path and not self._is_connected():
            async with self._connecting:
                with contextlib.suppress(OSError):
                    if not self._is_connected():
                        connect = asyncio.get_running_loop().create_unix_connection
                        _, self._connection = await connect(_Calling, str(self._path))
        return self._is_connected()

    def call(self, value: object) -> asyncio.Future[Any]:
        """Straight after `is_up`. Cancelling the reply cancels the replica's work."""
        assert self._connection
        return self._connection.call(value)

    def _is_connected(self) -> bool:
        return bool(self._connection and self._connection.is_up)
