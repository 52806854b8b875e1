"""Middleware for Ray's HTTP proxy, named in RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH."""

import re
from collections import Counter
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.cluster import lines
from unabridged.cluster.shedding import Shedding
from unabridged.cluster.shortcut import Shortcut
from unabridged.config.settings import Settings
from unabridged.server.api import tus
from unabridged.server.api.middleware.access import Origins
from unabridged.server.api.middleware.flow import ProxyFlow
from unabridged.server.api.middleware.observer import COUNTED, REFUSED, ROUTE, method_of
from unabridged.server.api.middleware.request_cap import RequestCap
from unabridged.server.api.problems import MEDIA_TYPE, respond
from unabridged_client.errors import TemporaryError

_OURS = re.compile(r"/(v1/|models/|predict|embed|rerank|(tokenize|info|healthz?|readyz|)$)")
_ABSENT = TemporaryError("The service is starting or restarting. Try again shortly.")
# Ray acts on these. With the last, a client could have work go on after it has left.
_RAYS = re.compile(
    rb"serve.multiplexed.model.id|x.session.id|x-request-(timeout-seconds|disconnect-disabled)"
)

# The proxy reads no config file, and takes these from its environment.
SETTINGS = (
    "max_request_size",
    "max_size_in_flight",
    "max_document_size",
    "idle_timeout",
    "allowed_origins",
)

Refusals = Counter[tuple[str, str, int]]  # by method, route and status


def middleware(settings: Settings | None = None) -> list[Middleware]:
    """The last runs first."""
    settings, refusals = settings or Settings(), Refusals()
    return [
        Middleware(ProxyFlow, ("/v1/documents", tus.PREFIX), settings.idle_timeout),
        Middleware(Shortcut, lines.Line(lines.path_of(lines.INGRESS))),
        Middleware(Report, refusals),
        Middleware(Shedding),
        Middleware(RequestCap, settings=settings),
        Middleware(AbsentIngress),
        Middleware(OwnReplies, refusals, settings),
        Middleware(PlainHeaders),
    ]


def environment(settings: Settings) -> dict[str, str]:
    values = settings.model_dump(mode="json", include=set(SETTINGS))
    return {
        f"UNABRIDGED_{name.upper()}": ",".join(value) if isinstance(value, list) else str(value)
        for name, value in values.items()
    }


class OwnReplies:
    """Counts the refusals that no ingress has seen, and lets an allowed page read them."""

    def __init__(self, app: ASGIApp, refusals: Refusals, settings: Settings) -> None:
        self._app, self._refusals, self._origins = app, refusals, Origins(app, settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_count(message: Message) -> None:
            if message.get("status") not in (408, 413, 429, 503) or COUNTED in message:
                return await send(message)
            if message["status"] != _ABSENT.status:  # which a client that has left gets too
                route = message.get(ROUTE) or "other"
                self._refusals[method_of(scope), route, message["status"]] += 1
            return await self._origins.send(message, send, Headers(scope=scope))

        await self._app(scope, receive, send_and_count)


@dataclass(frozen=True)
class Report:
    """Sends that count to an ingress with the next request, which may be the scrape itself."""

    app: ASGIApp
    refusals: Refusals

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.refusals and (_OURS.match(scope["path"]) or scope["path"] == "/metrics"):
            scope[REFUSED] = dict(self.refusals)
            self.refusals.clear()
        await self.app(scope, receive, send)


@dataclass(frozen=True)
class PlainHeaders:
    """Leaves out the headers that Ray would fail on or obey. It makes up a missing request id."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = _OURS.match(scope["path"])
        scope["headers"] = [
            (name, value)
            for name, value in scope["headers"]
            if not (is_ours and _RAYS.fullmatch(name))
            and (name != b"x-request-id" or value.isascii())
        ]
        await self.app(scope, receive, send)


@dataclass(frozen=True)
class AbsentIngress:
    """Answers 503 for an absent ingress. Ray's 404 would tell a client that its upload is gone."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _OURS.match(scope["path"]):
            await self.app(scope, receive, send)
            return
        is_answered = False

        async def send_unless_rays(message: Message) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.start":
                kind = Headers(raw=list(message["headers"])).get("content-type")
                is_answered = message["status"] not in (404, 500, 503) or kind == MEDIA_TYPE
            if is_answered:
                await send(message)

        await self.app(scope, receive, send_unless_rays)
        if not is_answered:  # Ray also says nothing at all, if the ingress dies under a request
            response = respond(_ABSENT)
            response.headers["Tus-Resumable"] = tus.VERSION
            await response(scope, receive, send)
