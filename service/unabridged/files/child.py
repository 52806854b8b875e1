"""A parser's process, as its parent sees it."""

import contextlib
import json
import os
import selectors
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any, Self

import psutil

from unabridged.files.limits import Limits

COMMAND = [sys.executable, "-P", "-m", "unabridged.files.parsing"]
TICK_SECONDS = 0.2
LEAST_IDLE_SECONDS = 10.0  # however low the limit is, a slow disk may hold a parser up this long

_READ_SIZE = 2**20


class Child:
    """Leaving its block ends it."""

    def __init__(
        self, data: bytes, encoding: str | None, limits: Limits, pages: Mapping[str, str]
    ) -> None:
        known = json.dumps(pages).encode()
        self._process = subprocess.Popen(
            [*COMMAND, encoding or "", json.dumps(asdict(limits)), str(len(known))],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Or Ctrl-C at a terminal would look like a damaged file. Not a session: Linux gives
            # each of those an equal share of the cores, so one parser would weigh as much as the
            # service.
            process_group=0,
        )
        self._unsent = [memoryview(known), memoryview(data)]
        self.idle_seconds = max(limits.seconds, LEAST_IDLE_SECONDS)
        self.is_stuck = False
        self.text = bytearray()  # what follows the last message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def status(self) -> int:
        """Once its messages have ended."""
        return self._process.wait()

    def messages(self) -> Iterator[dict[str, Any]]:
        """Its lines of JSON, and an empty message for each tick in which it says nothing."""
        has_outcome = False
        for chunk in self._chunks():
            self.text += chunk
            if not chunk:
                yield {}
            while not has_outcome and b"\n" in chunk and (end := self.text.find(b"\n") + 1):
                message = json.loads(self.text[:end])
                del self.text[:end]
                has_outcome = "content" in message
                yield message

    def _chunks(self) -> Iterator[bytes]:
        """Idle ticks are counted, not timed, so that a machine that sleeps loses nothing."""
        source, sink = self._process.stdout, self._process.stdin
        assert source
        assert sink
        os.set_blocking(sink.fileno(), False)
        used, num_idle = 0.0, 0
        with selectors.DefaultSelector() as selector:
            selector.register(source, selectors.EVENT_READ)
            selector.register(sink, selectors.EVENT_WRITE)
            while num_idle * TICK_SECONDS < self.idle_seconds:
                ready = [key.fileobj for key, _ in selector.select(TICK_SECONDS)]
                if sink in ready and not self._send(sink.fileno()):
                    selector.unregister(sink)
                    sink.close()
                if source in ready:
                    if not (chunk := source.read(_READ_SIZE)):
                        return
                    yield chunk
                if not ready:
                    before, used = used, self._processor_time()
                    num_idle = 0 if used > before else num_idle + 1
                    yield b""
        self.is_stuck = True
        self._process.kill()

    def _send(self, pipe: int) -> bool:
        """Whether there is more to send."""
        try:
            if not (rest := self._unsent[0][os.write(pipe, self._unsent[0]) :]):
                del self._unsent[0]
            else:
                self._unsent[0] = rest
        except BrokenPipeError:  # its status will say why
            return False
        return bool(self._unsent)

    def _processor_time(self) -> float:
        with contextlib.suppress(psutil.Error):
            return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))
        return 0
