"""A span for each request, which continues the caller's trace."""

from dataclasses import dataclass

from opentelemetry.trace import StatusCode
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.config.tracing import Tracer
from unabridged.server.api.middleware.observer import PROBES, method_of, route_of


@dataclass(frozen=True)
class Tracing:
    """It goes by route, since a path or a query may hold a name."""

    app: ASGIApp
    tracer: Tracer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PROBES:
            return await self.app(scope, receive, send)
        method, parent = method_of(scope), Headers(scope=scope).get("traceparent")

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                span.set_attribute("http.response.status_code", message["status"])
                if message["status"] >= 500:
                    span.set_status(StatusCode.ERROR)
            await send(message)

        with self.tracer.span(method, parent, "SERVER") as span:
            try:
                await self.app(scope, receive, send_and_note)
            finally:
                span.update_name(f"{method} {route_of(scope)}")
                span.set_attributes({"http.request.method": method, "http.route": route_of(scope)})
