"""A route for each task, and the list of models."""

from collections.abc import AsyncIterator
from inspect import getdoc
from typing import Any

from fastapi import APIRouter, Response
from fastapi.requests import HTTPConnection
from sse_starlette import EventSourceResponse, ServerSentEvent

from unabridged.api.context import JsonRoute, TheIngress, TheTenant, as_json, ignored
from unabridged.api.problems import respond
from unabridged.ingress.ingress import Ingress
from unabridged.schema.service import ModelInfo, ModelList
from unabridged.tasks.endpoint import Endpoint
from unabridged.tasks.schema import Reply, Request
from unabridged.tasks.table import ENDPOINTS, FIRST_TASKS
from unabridged_model.errors import UnabridgedError

_EVENTS = "text/event-stream"

router = APIRouter(prefix="/v1", tags=["inference"], route_class=JsonRoute)


def _add_route(endpoint: Endpoint[Any]) -> None:
    async def route(
        request: Request, ingress: TheIngress, tenant: TheTenant, http: HTTPConnection
    ) -> Response:
        if endpoint.first_windows and _EVENTS in http.headers.get("accept", "").lower():
            return await _stream(request, ingress, tenant, endpoint.first_windows)
        reply = await ingress.ask(request, tenant)
        warnings = reply.warnings + ignored(http.query_params)
        return await as_json(reply.model_copy(update={"warnings": warnings}))

    route.__annotations__["request"] = endpoint.request_type
    router.post(
        f"/{endpoint.name}",
        name=endpoint.name,
        description=getdoc(endpoint),
        response_model=endpoint.reply_type,
        responses={200: {"content": {_EVENTS: {}}}} if endpoint.first_windows else None,
    )(route)


for _endpoint in ENDPOINTS.values():
    _add_route(_endpoint)


async def _stream(request: Request, ingress: Ingress, tenant: str, count: int) -> Response:
    """The reply from the best windows, and then the reply from all of them."""

    async def ask(max_windows: int | None) -> Reply:
        changed = request.model_copy(update={"max_windows": max_windows})
        return await ingress.ask(changed, tenant)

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
    models = [ModelInfo.of(model) for model in ingress.catalog.models]
    return ModelList(
        models=[model for model in models if model.task in FIRST_TASKS],
        other_models=[model for model in models if model.task not in FIRST_TASKS],
    )
