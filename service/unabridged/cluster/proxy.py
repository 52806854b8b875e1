"""Middleware for Ray's HTTP proxy, named in RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH."""

from starlette.middleware import Middleware

from unabridged.api.request_cap import RequestCap
from unabridged.settings import Settings


def middleware() -> list[Middleware]:
    return [Middleware(RequestCap, settings=Settings())]
