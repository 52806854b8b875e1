"""Counts, times and logs every request."""

import logging
import time
from dataclasses import dataclass
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.config.logs import request_id
from unabridged.server.api.problems import respond
from unabridged.server.metrics import Metrics

# Ray carries a scope and each message whole, so these reach the other side and no client sets them.
REFUSED = "unabridged.refused"  # in a scope: what the proxy has refused since it last said
ROUTE, COUNTED = "unabridged.route", "unabridged.counted"  # in the start of a reply

_ABANDONED = 499  # nginx's status for a client that left before the reply
PROBES = ("/health", "/healthz", "/readyz", "/metrics")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Observer:
    """It goes by route, not by path: labels stay bounded, and logs hold no id or query."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # Ray's proxy makes up this header if the client sent none, and copies it to the response.
        request_id.set(Headers(scope=scope).get("x-request-id", "")[:128] or None)
        status, started = _ABANDONED, time.perf_counter()
        for labels, count in scope.get(REFUSED, {}).items():
            self.metrics.requests.labels(*labels).inc(count)

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message = message["status"], {**message, ROUTE: route_of(scope), COUNTED: 1}
            await send(message)

        try:
            await self.app(scope, receive, send_and_note)
        except Exception as error:
            logger.exception("A request failed unexpectedly.")
            if status != _ABANDONED:  # too late for a reply: break the connection
                raise ConnectionAbortedError from None
            await respond(error)(scope, receive, send_and_note)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route, method = route_of(scope), method_of(scope)
        self.metrics.requests.labels(method, route, status).inc()
        self.metrics.request_seconds.labels(route).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        logger.log(
            logging.DEBUG if route in PROBES else logging.INFO,
            "%(method)s %(route)s %(status)d in %(seconds).3f s",
            fields,
            extra={"fields": fields | {"tenant": scope.get("tenant")}},
        )


def method_of(scope: Scope) -> str:
    return str(scope["method"]) if scope["method"] in HTTPMethod.__members__ else "other"


def route_of(scope: Scope) -> str:
    return str(getattr(scope.get("route"), "path", "other"))
