"""OpenTelemetry traces. A span holds only names of ours and numbers: no text, id or message.

The SDK's global provider stays unset, or FastAPI and others would add spans with whole URLs.
"""

import contextlib
import functools
from collections.abc import Iterator
from contextvars import ContextVar
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_DELAY_MS = 1000  # a process that is killed loses the spans of this long

traceparent: ContextVar[str | None] = ContextVar("traceparent", default=None)
"""The open span, as the W3C header writes it. None if the work in hand is not being traced."""


class Tracer:
    def __init__(self, url: str) -> None:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        own = Resource({"service.name": "unabridged", "service.version": version("unabridged")})
        resource = own.merge(OTELResourceDetector().detect())
        # A collector that is down must not hold up a stop.
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        sender = BatchSpanProcessor(OTLPSpanExporter(url), schedule_delay_millis=_DELAY_MS)
        provider.add_span_processor(sender)
        self._tracer = provider.get_tracer("unabridged")
        self._headers = TraceContextTextMapPropagator()

    @contextlib.contextmanager
    def span(
        self, name: str, parent: str | None, kind: Literal["SERVER", "CLIENT"]
    ) -> Iterator["Span"]:
        """Without a valid `parent`, it starts a trace."""
        from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context

        header = {"traceparent": parent} if parent else {}
        span = self._tracer.start_span(name, self._headers.extract(header), SpanKind[kind])
        self._headers.inject(header, set_span_in_context(span))
        token = traceparent.set(header["traceparent"] if span.is_recording() else None)
        try:
            yield span
        except Exception as error:  # its message may quote a document
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(StatusCode.ERROR)
            raise
        finally:
            traceparent.reset(token)
            span.end()


@functools.cache
def tracer_of(url: str) -> Tracer:
    """One for each process."""
    return Tracer(url)
