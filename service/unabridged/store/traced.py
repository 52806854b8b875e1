"""A store whose calls are spans of the trace in hand."""

from dataclasses import dataclass
from typing import Any

from unabridged.config.tracing import Tracer, traceparent
from unabridged.store.base import Store


@dataclass(frozen=True)
class TracedStore:
    """Outside a request, as when the agenda polls, it starts no trace."""

    _store: Store
    _tracer: Tracer

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._store, name)
        if not callable(member):
            return member

        def call(*arguments: Any, **options: Any) -> Any:
            if not (parent := traceparent.get()):
                return member(*arguments, **options)
            with self._tracer.span(f"store {name}", parent, "CLIENT") as span:
                span.set_attribute("db.system.name", self._store.name)
                return member(*arguments, **options)

        return call
