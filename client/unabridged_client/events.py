"""Server-sent events, followed across broken connections."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

import httpx
from httpx_sse import EventSource, SSEError

from unabridged_client.connection import Connection
from unabridged_client.errors import NotFoundError
from unabridged_client.schema.documents import DocumentSummary, ReadingStatus

_OVER = 204
_KINDS: dict[str, Any] = {"document": DocumentSummary} | dict.fromkeys(
    ["progress", "done", "failed", "cancelled"], ReadingStatus
)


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
        headers = {"Accept": "text/event-stream", "Last-Event-ID": str(last)}
        response = await connection.request("GET", path, headers=headers, stream=True)
        try:
            if response.status_code == _OVER:
                return
            first = last
            async for event in EventSource(response).aiter_sse():
                if event.event == "deleted":
                    raise NotFoundError("The document was deleted, or expired.")
                if event.data:
                    last, backoff = int(event.id), connection.backoff()
                if kind := _KINDS.get(event.event):  # a later version may send others too
                    yield Event(last, event.event, connection.parse(kind, event.data))
            if last == first:
                raise httpx.ReadError("the events ended early")
        except SSEError:
            raise connection.stranger() from None
        except httpx.TransportError as cause:
            await backoff.wait(connection.lost(cause))
        finally:
            await response.aclose()
