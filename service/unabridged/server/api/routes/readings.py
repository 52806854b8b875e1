"""Readings that run in the background, and their events."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Body, Header, Response
from sse_starlette import EventSourceResponse, ServerSentEvent

from unabridged.server.api.context import JsonRoute, TheDocument, TheIngress, as_json
from unabridged.server.api.streams import Holding
from unabridged.server.ingress import Ingress
from unabridged.server.sharing.threads import compute
from unabridged.server.state.records import DocumentRecord
from unabridged_client.schema.documents import ReadingStatus
from unabridged_client.schema.tasks import AnyOptions

router = APIRouter(prefix="/v1/documents/{document_id}", tags=["readings"], route_class=JsonRoute)

LastEventId = Annotated[int, Header(ge=0, description="Resume after this event.")]


@router.post("/readings", status_code=202, response_model=ReadingStatus)
async def start_reading(
    options: Annotated[AnyOptions, Body()],
    document: TheDocument,
    ingress: TheIngress,
) -> Response:
    """Start a request in the background. Without `task`, it classifies, or answers `questions`."""
    state = await ingress.start(document, options)
    return await as_json(state, 202, Location=f"/v1/documents/{document.id}/readings/{state.id}")


@router.get("/readings/{reading_id}", response_model=ReadingStatus)
async def get_reading(reading_id: str, document: TheDocument, ingress: TheIngress) -> Response:
    """A reading's progress, and its result so far."""
    return await as_json((await ingress.jobs.get(document, reading_id)).state)


@router.delete("/readings/{reading_id}", response_model=ReadingStatus)
async def cancel_reading(reading_id: str, document: TheDocument, ingress: TheIngress) -> Response:
    """Stop a reading. Starting it again resumes it."""
    return await as_json(await ingress.cancel(document, reading_id))


@router.get("/events", response_class=EventSourceResponse)
async def follow_document(
    document: TheDocument, ingress: TheIngress, last_event_id: LastEventId = 0
) -> Response:
    """Server-sent events, until the upload and all its readings have ended."""
    return await _stream(ingress, document, last_event_id, None)


@router.get("/readings/{reading_id}/events", response_class=EventSourceResponse)
async def follow_reading(
    reading_id: str, document: TheDocument, ingress: TheIngress, last_event_id: LastEventId = 0
) -> Response:
    """Server-sent events of one reading, until it ends."""
    await ingress.jobs.get(document, reading_id)
    return await _stream(ingress, document, last_event_id, reading_id)


async def _stream(
    ingress: Ingress, document: DocumentRecord, after: int, job: str | None
) -> Response:
    if await ingress.events.is_over(document, after, job):
        return Response(status_code=204)  # tells a browser's EventSource not to come back

    async def events() -> AsyncIterator[ServerSentEvent]:
        async for event in ingress.events.follow(document, after, job):
            data = await compute(event.data, event.data.model_dump_json)
            yield ServerSentEvent(data, event=event.name, id=str(event.id))

    listeners = ingress.events.listeners
    listeners.limit = ingress.capacity.part(most := ingress.settings.max_listeners)
    refusal = f"The limit is {most:,} event streams, and you have your share. Close some, or poll."
    return Holding(EventSourceResponse(events()), listeners.place(refusal))
