"""Health, readiness and metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from unabridged.server.api.context import TheIngress
from unabridged_client.schema.service import Health, Readiness

router = APIRouter(tags=["monitoring"])


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
async def readiness(ingress: TheIngress) -> Readiness:
    """The store, every model and background work are sound; otherwise 503, with the cause."""
    return await ingress.readiness()


@router.get("/metrics", response_class=Response)
async def metrics(ingress: TheIngress) -> Response:
    """Prometheus metrics."""
    return Response(await ingress.scrape(), media_type=CONTENT_TYPE_LATEST)
