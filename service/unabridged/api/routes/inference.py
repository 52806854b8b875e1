"""Classify and QA."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Response
from sse_starlette import EventSourceResponse, ServerSentEvent

from unabridged.api.context import JsonRoute, TheIngress, TheTenant
from unabridged.api.problems import respond
from unabridged.replies import ClassifyReply, ModelList, QAReply, Reply
from unabridged.requests import ClassifyRequest, QARequest
from unabridged_model.errors import UnabridgedError

FIRST_WINDOWS = 4
_EVENTS = "text/event-stream"

router = APIRouter(prefix="/v1", tags=["inference"], route_class=JsonRoute)


@router.post("/classify", response_model=ClassifyReply)
async def classify(request: ClassifyRequest, ingress: TheIngress, tenant: TheTenant) -> Reply:
    """Label a text or a stored document, reading all of it."""
    return await ingress.inference.ask(request, tenant)


@router.post("/qa", response_model=QAReply, responses={200: {"content": {_EVENTS: {}}}})
async def answer(
    request: QARequest,
    ingress: TheIngress,
    tenant: TheTenant,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Reply | Response:
    """Find the answers to questions in a text or a stored document.

    With `Accept: text/event-stream`, the event `first` holds the reply from the best `max_windows`
    windows (4 unless set). Then `done` holds the reply from all of them, or `error` a problem.
    """
    if _EVENTS not in accept.lower():
        return await ingress.inference.ask(request, tenant)

    async def ask(max_windows: int | None) -> Reply:
        changed = request.model_copy(update={"max_windows": max_windows})
        return await ingress.inference.ask(changed, tenant)

    first = await ask(request.max_windows or FIRST_WINDOWS)  # here, a refusal still has its status

    async def events() -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(first.model_dump_json(), event="first")
        try:
            last = first if first.usage.windows_read == first.usage.windows else await ask(None)
        except UnabridgedError as error:
            yield ServerSentEvent(bytes(respond(error).body).decode(), event="error")
        else:
            yield ServerSentEvent(last.model_dump_json(), event="done")

    return EventSourceResponse(events())


@router.get("/models")
async def list_models(ingress: TheIngress) -> ModelList:
    """The models served, their window layouts, and where they run."""
    return ModelList(models=[model.info() for model in ingress.catalog])
