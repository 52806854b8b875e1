"""CORS, for the pages that `allowed_origins` names."""

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from unabridged.config.settings import Settings


class Origins(CORSMiddleware):
    """A page sends its key in a header, so no cookie is allowed, and every header can be."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(
            app,
            allow_origins=settings.allowed_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["*"],
        )
