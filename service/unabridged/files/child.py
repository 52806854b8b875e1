"""A parser's process, as its parent sees it."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any, Literal, Self

from unabridged.files.limits import HAS_TIMER, Limits

COMMAND = [sys.executable, "-P", "-m", "unabridged.files.parsing"]
TICK_SECONDS = 0.2
LEAST_IDLE_SECONDS = 10.0  # however low the limit is, a slow disk may hold a parser up this long

_READ_SIZE = 2**20


class Child:
    """Leaving its block ends it."""

    def __init__(
        self,
        data: bytes,
        encoding: str | None,
        limits: Limits,
        given: Mapping[str, object],
        job: Literal["parse", "draw"] = "parse",
    ) -> None:
        known = json.dumps(given).encode()
        self._process = subprocess.Popen(
            [*COMMAND, encoding or "", json.dumps(asdict(limits)), str(len(known)), job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Or Ctrl-C at a terminal would look like a damaged file. Not a session: Linux gives
            # each of those an equal share of the cores, so one parser would weigh as much as the
            # service.
            process_group=0 if os.name == "posix" else None,
        )
        self._received = queue.SimpleQueue[bytes]()
        self._thread = threading.Thread(target=self._exchange, args=(known, data), daemon=True)
        self._thread.start()
        self.idle_seconds = max(limits.seconds, LEAST_IDLE_SECONDS)
        self.is_stuck = False
        self.text = bytearray()  # what follows the last message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()
            self._thread.join()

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
        """Idle ticks are counted, not timed, so that a machine that sleeps loses nothing.

        It is stuck if it says nothing for `idle_seconds`, and does nothing in their second half.
        """
        used, num_idle = None, 0
        while True:
            try:
                if not (chunk := self._received.get(timeout=TICK_SECONDS)):
                    return
                used, num_idle = None, 0
            except queue.Empty:
                chunk, num_idle = b"", num_idle + 1
            if 2 * num_idle * TICK_SECONDS >= self.idle_seconds:
                before, used, num_idle = used, self._processor_time() if HAS_TIMER else 0, 0
                if used == before:
                    self.is_stuck = True
                    self._process.kill()
                    return
            yield chunk

    def _exchange(self, *parts: bytes) -> None:
        """In a thread, since Windows cannot wait on a pipe. A parser reads before it writes."""
        source, sink = self._process.stdout, self._process.stdin
        assert source
        assert sink
        with contextlib.suppress(OSError), sink:  # its status will say why
            sink.writelines(parts)
        while chunk := os.read(source.fileno(), _READ_SIZE):
            self._received.put(chunk)
        self._received.put(b"")

    def _processor_time(self) -> float:
        import psutil

        with contextlib.suppress(psutil.Error):
            return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))
        return 0
