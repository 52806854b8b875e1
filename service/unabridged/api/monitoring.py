"""Health, readiness and metrics."""

import contextlib
import time
from asyncio import to_thread
from dataclasses import dataclass
from http import HTTPMethod

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.api.context import TheEngine
from unabridged.engine.metrics import Metrics
from unabridged.errors import StoreDownError
from unabridged.replies import Health, Readiness

router = APIRouter(tags=["monitoring"])

_ABANDONED = 499  # nginx's status for a client that left before the reply


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
async def readiness(engine: TheEngine) -> Readiness:
    """The store and every model answer; otherwise 503, with the cause."""
    return await engine.readiness()


@router.get("/metrics", response_class=Response)
async def metrics(engine: TheEngine) -> Response:
    """Prometheus metrics."""
    with contextlib.suppress(StoreDownError):
        engine.metrics.memory_bytes.set(await to_thread(engine.store.memory_bytes))
    return Response(generate_latest(engine.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class CountingMiddleware:
    """Counts and times requests, by route rather than by path, so that labels stay bounded."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        status, started = _ABANDONED, time.perf_counter()

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_and_note)
        except Exception:
            status = 500
            raise
        finally:
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            self.metrics.requests.labels(method, route, status).inc()
            self.metrics.request_seconds.labels(route).observe(time.perf_counter() - started)
