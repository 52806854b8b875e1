"""Server-sent events, followed across broken connections."""

from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

import httpx

from unabridged.client.connection import Connection
from unabridged.errors import NotFoundError
from unabridged.replies import DocumentSummary, ReadingStatus

_OVER = 204


@dataclass(frozen=True)
class Event:
    """The new state of the `document` or a reading: `progress`, `done`, `failed`, `cancelled`."""

    id: int
    name: str
    data: DocumentSummary | ReadingStatus


async def follow(connection: Connection, path: str) -> AsyncGenerator[Event]:
    """Each event once, until the service says that there will be no more."""
    last, backoff = 0, connection.backoff()
    while True:
        headers = {"Last-Event-ID": str(last)}
        response = await connection.request("GET", path, headers=headers, stream=True)
        try:
            if response.status_code == _OVER:
                return
            if "text/event-stream" not in response.headers.get("content-type", ""):
                raise connection.stranger()
            first = last
            async for fields in _messages(connection.wire.chunks(response)):
                name, last = fields[b"event"].decode(), int(fields[b"id"])
                if name == "deleted":
                    raise NotFoundError("The document was deleted, or expired.")
                backoff = connection.backoff()
                if name == "document":
                    yield Event(last, name, connection.parse(DocumentSummary, fields[b"data"]))
                else:
                    yield Event(last, name, connection.parse(ReadingStatus, fields[b"data"]))
            if last == first:
                raise httpx.ReadError("the events ended early")
        except httpx.TransportError as cause:
            await backoff.wait(connection.lost(cause))
        finally:
            await connection.wire.release(response)


async def _messages(chunks: AsyncIterator[bytes]) -> AsyncIterator[dict[bytes, bytes]]:
    """Split as bytes: httpx would also end a line at a U+2028 in an answer."""
    held = b""
    fields: dict[bytes, bytes] = {}
    async for chunk in chunks:
        *lines, held = (held + chunk).split(b"\n")
        for line in lines:
            if line := line.rstrip(b"\r"):
                name, _, value = line.partition(b":")
                fields[name] = value.strip()
            elif b"data" in fields:
                yield fields
                fields = {}
