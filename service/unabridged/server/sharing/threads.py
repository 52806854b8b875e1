"""Threads that tenants take turns in."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from unabridged.server.sharing.queue import FairQueue
from unabridged.server.sharing.tenant import current_tenant

T = TypeVar("T")

_LARGE = 2000  # values. More take over a millisecond to build, parse or write.


class FairThreads(ThreadPoolExecutor):
    def __init__(self, limit: int, spare: int, name: str) -> None:
        super().__init__(limit + spare, name)
        self._queue: FairQueue[tuple[Future[Any], Callable[[], Any]]] = FairQueue(limit, spare)
        self._changing = threading.Lock()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        with self._changing:
            self._queue.put(current_tenant.get(), (future, partial(fn, *args, **kwargs)))
            if ready := next(self._queue.starting(), None):
                super().submit(self._work, *ready)
        return future

    def _work(self, tenant: str, call: tuple[Future[Any], Callable[[], Any]]) -> None:
        while True:
            future, function = call
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except BaseException as error:
                    future.set_exception(error)
            with self._changing:
                self._queue.release(tenant)
                if not (ready := next(self._queue.starting(), None)):
                    return
            tenant, call = ready


# Python runs one thread at a time, so more of these would only leave the event loop less.
_COMPUTING = FairThreads(1, 1, "computing")
_SCORING = FairThreads(2, 1, "scoring")


async def compute(about: object, function: Callable[..., T], *arguments: object) -> T:
    """Call a function whose work grows with `about`: off the event loop, if that is large."""
    if not _is_large(about):
        return function(*arguments)
    return await _run_in(_COMPUTING, function, *arguments)


async def score(function: Callable[..., T], *arguments: object) -> T:
    """Call a function that ranks or scores a whole text in the ingress. It may take seconds."""
    return await _run_in(_SCORING, function, *arguments)


async def _run_in(threads: FairThreads, function: Callable[..., T], *arguments: object) -> T:
    run = contextvars.copy_context().run
    return await asyncio.wrap_future(threads.submit(run, function, *arguments))


def _is_large(about: object) -> bool:
    """By the values in it. Bytes are JSON, at some 16 to a value."""
    values, num_parsed = [about], 0
    for value in values:  # which grows
        if type(value) in (str, int, float):
            continue
        if isinstance(value, bytes):
            num_parsed += len(value) // 16
        elif isinstance(value, list | tuple):
            values += value[:_LARGE]
        elif hasattr(type(value), "__dataclass_fields__") or isinstance(value, BaseModel):
            values += getattr(value, "__dict__", {}).values()
        if len(values) + num_parsed > _LARGE:
            return True
    return False
