"""The FastAPI application."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from importlib.metadata import version

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from unabridged.config.tracing import tracer_of
from unabridged.server.api import problems, tus
from unabridged.server.api.compat import cohere, hugging_face, openai, tei, tei_service
from unabridged.server.api.middleware.access import PUBLIC_PREFIX, AccessCheck, Origins
from unabridged.server.api.middleware.flow import IngressFlow
from unabridged.server.api.middleware.observer import Observer
from unabridged.server.api.middleware.request_cap import RequestCap
from unabridged.server.api.middleware.tracing import Tracing
from unabridged.server.api.routes import (
    documents,
    inference,
    lessons,
    monitoring,
    page,
    readings,
    reviews,
    search,
    uploads,
)
from unabridged.server.api.streams import MAX_DOWNLOADS
from unabridged.server.ingress import Ingress
from unabridged.server.sharing.room import Room
from unabridged.server.sharing.threads import FairThreads

_STORE_THREADS = 12, 8  # that one tenant may take, and spare ones


def build_app(
    ingress: Ingress,
    meanwhile: Callable[
        [FastAPI], contextlib.AbstractAsyncContextManager[object]
    ] = contextlib.nullcontext,
) -> FastAPI:
    """`meanwhile` is entered once the ingress runs, and left before it stops."""

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(FairThreads(*_STORE_THREADS, "store"))
        async with ingress.running(), meanwhile(app):
            yield

    settings = ingress.settings
    app = FastAPIOffline(
        title="Unabridged",
        summary="Classify documents of any length, and answer questions about them.",
        version=version("unabridged"),
        lifespan=lifespan,
        responses=problems.DOCUMENTED,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        static_url=f"{PUBLIC_PREFIX}swagger",
        # AccessCheck checks the key. This gives /docs a place to enter it.
        dependencies=[Security(HTTPBearer(auto_error=False))] if settings.api_key else None,
    )
    app.state.ingress, app.state.downloads = ingress, Room(MAX_DOWNLOADS)
    # TEI's come first: Hugging Face's one route takes any path under /models.
    for routes in (
        inference,
        documents,
        readings,
        uploads,
        search,
        reviews,
        lessons,
        openai,
        cohere,
        tei,
        tei_service,
        hugging_face,
        monitoring,
        page,
    ):
        app.include_router(routes.router)
    problems.handle_errors(app)
    app.add_middleware(tus.TusVersionCheck)
    # Again: the proxy may not be ours, and there is one on every node.
    app.add_middleware(RequestCap, settings=settings, part=ingress.capacity.part)
    app.add_middleware(AccessCheck, settings=settings)
    if settings.allowed_origins:
        app.add_middleware(Origins, settings=settings)
    app.add_middleware(Observer, metrics=ingress.metrics)
    if settings.traces_url:
        app.add_middleware(Tracing, tracer=tracer_of(settings.traces_url))
    app.add_middleware(tus.TusHeaders)
    app.add_middleware(IngressFlow)  # the last one added runs first
    return app
