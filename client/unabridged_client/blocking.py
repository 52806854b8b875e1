"""The client for code without an event loop. It runs the asynchronous one in a thread."""

import asyncio
import functools
import inspect
import os
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Concatenate, Self

import anyio
from anyio.from_thread import BlockingPortal

from unabridged_client.asynchronous import AsyncClient
from unabridged_client.events import Event
from unabridged_client.methods import Methods, P, T
from unabridged_client.schema.documents import ReadingStatus
from unabridged_client.sources import Stored


def _per_process(make: Callable[[], T]) -> Callable[[], T]:
    """Make a thing once, and again after a fork, which takes no thread or connection along."""
    made: dict[int, T] = {}
    locks: dict[int, threading.Lock] = {}

    def get() -> T:
        with locks.setdefault(pid := os.getpid(), threading.Lock()):
            return made[pid] if pid in made else made.setdefault(pid, make())

    return get


@_per_process
def _portal() -> BlockingPortal:
    started = Future[BlockingPortal]()

    async def run() -> None:
        async with BlockingPortal() as portal:
            started.set_result(portal)
            await portal.sleep_until_stopped()

    threading.Thread(target=anyio.run, args=[run], name="unabridged", daemon=True).start()
    return started.result()


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Awaitable[T]],
) -> Callable[Concatenate["Client", P], T]:
    """`on_progress` runs in the caller's thread, so it can use the client, or stop it."""

    @functools.wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound = inspect.signature(method).bind(self._inner(), *args, **kwargs)
        reports = SimpleQueue[tuple[tuple[object, ...], Future[object]] | None]()

        async def relay(*report: object) -> None:
            reports.put((report, told := Future[object]()))
            await asyncio.wrap_future(told)

        async def run() -> T:
            try:
                return await method(*bound.args, **bound.kwargs)
            finally:
                reports.put(None)

        if on_progress := bound.arguments.get("on_progress"):
            bound.arguments["on_progress"] = relay
        result, pending = _portal().start_task_soon(run), iter(reports.get, None)
        try:
            for report, told in pending:
                told.set_result(on_progress and on_progress(*report))
        except BaseException:
            result.cancel()
            list(pending)  # it deletes what it had half sent
            raise
        return result.result()

    return call


class Client(Methods):
    """A running service, with the arguments and methods of `AsyncClient`. Threads can share it."""

    def __init__(self, url: str | None = None, api_key: str | None = None, **tuning: Any) -> None:
        self._inner = _per_process(lambda: AsyncClient(url, api_key, **tuning))
        self._inner()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    read = _blocking(AsyncClient.read)
    models = _blocking(AsyncClient.models)
    rerank = _blocking(AsyncClient.rerank)
    search = _blocking(AsyncClient.search)
    ask_across = _blocking(AsyncClient.ask_across)
    collection = _blocking(AsyncClient.collection)
    upload = _blocking(AsyncClient.upload)
    document = _blocking(AsyncClient.document)
    documents = _blocking(AsyncClient.documents)
    text = _blocking(AsyncClient.text)
    delete = _blocking(AsyncClient.delete)
    start = _blocking(AsyncClient.start)
    wait = _blocking(AsyncClient.wait)
    cancel = _blocking(AsyncClient.cancel)
    review = _blocking(AsyncClient.review)
    start_review = _blocking(AsyncClient.start_review)
    review_status = _blocking(AsyncClient.review_status)
    review_table = _blocking(AsyncClient.review_table)
    cancel_review = _blocking(AsyncClient.cancel_review)
    teach = _blocking(AsyncClient.teach)
    forget_lessons = _blocking(AsyncClient.forget_lessons)
    close = _blocking(AsyncClient.close)

    def events(self, document: Stored, reading: ReadingStatus | None = None) -> Iterator[Event]:
        """What happens to a document and its readings, or to one reading, until all has ended."""
        events = self._inner().events(document, reading)
        try:
            while event := _next(self, events):
                yield event
        finally:
            if not sys.is_finalizing():  # by then the portal's thread has stopped
                _portal().call(events.aclose)


@_blocking
async def _next(client: AsyncClient, events: AsyncIterator[Event]) -> Event | None:
    return await anext(events, None)
