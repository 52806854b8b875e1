"""A route for each task, and the list of models."""

from collections.abc import AsyncIterator
from inspect import getdoc
from typing import Any

from fastapi import APIRouter, Response
from fastapi.requests import HTTPConnection
from sse_starlette import EventSourceResponse, ServerSentEvent

from unabridged.engine.endpoints.base import Endpoint
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.server.api.context import JsonRoute, TheIngress, as_json, ignored
from unabridged.server.api.problems import respond
from unabridged.server.ingress import Ingress
from unabridged_client.errors import UnabridgedError
from unabridged_client.schema.common import Reply, Request
from unabridged_client.schema.service import ModelList
from unabridged_client.schema.tasks import TASKS

_EVENTS = "text/event-stream"

router = APIRouter(prefix="/v1", tags=["inference"], route_class=JsonRoute)


def _add_route(endpoint: Endpoint[Any]) -> None:
    async def route(request: Request, ingress: TheIngress, http: HTTPConnection) -> Response:
        if endpoint.first_windows and _EVENTS in http.headers.get("accept", "").lower():
            return await _stream(request, ingress, endpoint.first_windows)
        reply = await ingress.requests.ask(request)
        warnings = reply.warnings + ignored(http.query_params)
        return await as_json(reply.model_copy(update={"warnings": warnings}))

    route.__annotations__["request"] = TASKS[endpoint.name].request
    router.post(
        f"/{endpoint.name}",
        name=endpoint.name,
        description=getdoc(endpoint),
        response_model=TASKS[endpoint.name].reply,
        responses={200: {"content": {_EVENTS: {}}}} if endpoint.first_windows else None,
    )(route)


for _endpoint in ENDPOINTS.values():
    _add_route(_endpoint)


async def _stream(request: Request, ingress: Ingress, count: int) -> Response:
    """The reply from the best windows, and then the reply from all of them."""

    async def ask(max_windows: int | None) -> Reply:
        changed = request.model_copy(update={"max_windows": max_windows})
        return await ingress.requests.ask(changed)

    count = 1 if request.is_focused else count
    first = await ask(dict(request)["max_windows"] or count)  # here, a refusal still has its status

    async def events() -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(first.model_dump_json(), event="first")
        try:
            is_all = request.is_focused or first.usage.windows_read == first.usage.windows
            last = first if is_all else await ask(None)
        except UnabridgedError as error:
            yield ServerSentEvent(bytes(respond(error).body).decode(), event="error")
        else:
            yield ServerSentEvent(last.model_dump_json(), event="done")

    return EventSourceResponse(events())


@router.get("/models")
async def list_models(ingress: TheIngress) -> ModelList:
    """The models served, their window layouts, and where they run."""
    return ModelList(models=[model.info() for model in ingress.catalog.models])
