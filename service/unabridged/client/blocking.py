"""The client for code without an event loop."""

from collections.abc import Iterator
from typing import Any, Self

from unabridged.client.asynchronous import AsyncClient
from unabridged.client.events import Event
from unabridged.client.methods import Blocking, blocking, finish
from unabridged.client.sources import Stored
from unabridged.client.wires import BlockingWire
from unabridged.replies import ReadingStatus


class _NeverSuspending(AsyncClient):
    _make_wire = BlockingWire


class Client(Blocking[AsyncClient]):
    """A running service, with the arguments and methods of `AsyncClient`. Threads can share it."""

    def __init__(self, url: str | None = None, api_key: str | None = None, **tuning: Any) -> None:
        super().__init__(_NeverSuspending(url, api_key, **tuning))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    classify = blocking(AsyncClient.classify)
    ask = blocking(AsyncClient.ask)
    read = blocking(AsyncClient.read)
    models = blocking(AsyncClient.models)
    upload = blocking(AsyncClient.upload)
    document = blocking(AsyncClient.document)
    documents = blocking(AsyncClient.documents)
    text = blocking(AsyncClient.text)
    delete = blocking(AsyncClient.delete)
    start = blocking(AsyncClient.start)
    wait = blocking(AsyncClient.wait)
    cancel = blocking(AsyncClient.cancel)
    close = blocking(AsyncClient.close)

    def events(self, document: Stored, reading: ReadingStatus | None = None) -> Iterator[Event]:
        """What happens to a document and its readings, or to one reading, until all has ended."""
        changes = self._inner.events(document, reading)
        try:
            while event := finish(anext(changes, None)):
                yield event
        finally:
            finish(changes.aclose())
