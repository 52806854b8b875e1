"""Who gets in. Everything is closed unless it is listed here."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from unabridged.config.keys import Keys
from unabridged.config.settings import Settings
from unabridged.server.api import tus
from unabridged.server.api.problems import respond
from unabridged.server.sharing.tenant import SERVICE, current_tenant
from unabridged_client.connection import is_loopback
from unabridged_client.errors import ForbiddenError, ServiceError

# These hold nothing of any tenant's, and need no key.
PUBLIC = frozenset({"/", "/docs", "/openapi.json", "/health", "/healthz", "/readyz", "/metrics"})
PUBLIC_PREFIX = "/page/"


def is_public(method: str, path: str) -> bool:
    is_discovery = method == "OPTIONS" and path.startswith(tus.PREFIX)
    is_listed = path in PUBLIC and (method, path) != ("POST", "/")  # which is TEI's /embed
    return is_discovery or is_listed or path.startswith(PUBLIC_PREFIX)


class AccessCheck:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = Keys(settings.api_key)
        self._is_local = is_loopback(settings.host)
        self._allowed_hosts = {host.lower() for host in settings.allowed_hosts}
        self._allowed_origins = settings.allowed_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers, path = Headers(scope=scope), scope["path"]
            try:
                if self._is_local:
                    self._check_site(headers)
                if not is_public(scope["method"], path):
                    scope["tenant"] = self._keys.tenant(headers.get("authorization"))
                current_tenant.set(scope.get("tenant", SERVICE))
            except ServiceError as error:
                return await respond(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check_site(self, headers: Headers) -> None:
        """Any web page can send requests to loopback, or point its own name at it."""
        cure = "To allow it, add its name to UNABRIDGED_ALLOWED_HOSTS."
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        name = _name(f"//{host}")
        if not is_loopback(name) and name not in self._allowed_hosts:
            raise ForbiddenError(f"This service is on loopback, and the Host is another. {cure}")
        is_known = origin in (None, f"http://{host}", *self._allowed_origins)
        if not is_known and _name(origin) not in self._allowed_hosts:
            raise ForbiddenError(
                "The Origin is a page that this service did not serve. To allow it, add it to "
                "UNABRIDGED_ALLOWED_ORIGINS."
            )


def _name(url: str | None) -> str:
    try:
        return urlsplit(url or "").hostname or ""
    except ValueError:
        return ""


class Origins(CORSMiddleware):
    """CORS. A page sends its key in a header, so no cookie is allowed, and every header can be."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(
            app,
            allow_origins=settings.allowed_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["*"],
        )
