"""The process that parses one file.

In come the pages that are done, as JSON of a given size, and then the file's bytes. Out go a line
of JSON as each further page begins and ends, a line for the outcome, and the text.

To draw a page of a PDF, the JSON says which page and what to mark, and a PNG follows the outcome.
"""

import contextlib
import gc
import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from unabridged.files.budget import Budget, Witness
from unabridged.files.formats import parse, unpacked
from unabridged.files.limits import HAS_TIMER, Limits, processor_time
from unabridged_client.errors import InputError

_NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostby", "socket.send")


class _Output(Witness):
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._file = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what a library prints must not join the reply

    @contextlib.contextmanager
    def reading(self, key: str) -> Iterator[None]:
        self.write({"begun": key})
        with processor_time(self._limits.seconds):
            try:
                yield
            except MemoryError:
                os._exit(1)

    def done(self, key: str, page: str, share: float) -> None:
        self.write({"done": key, "page": page, "share": share})
        gc.collect(1)  # a scanned page leaves few objects behind, but they hold its pixels

    def write(self, fields: dict[str, object], text: bytes = b"") -> None:
        line = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
        try:
            self._file.writelines([line, b"\n", text])
            self._file.flush()
        except BrokenPipeError:  # its parent has died
            os._exit(1)


def _refuse_network(event: str, _: object) -> None:
    if event.startswith(_NETWORK_EVENTS):
        raise PermissionError("File parsers may not use the network.")


def _confine(limits: Limits) -> None:
    """The limit on processor time ends this process even if its parent has died."""
    sys.addaudithook(_refuse_network)
    # Each thread of OCR's libraries would reserve address space.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has them
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory, limits.memory))
    if not HAS_TIMER:
        return
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    if (left := limits.seconds - time.process_time()) <= 0:
        signal.raise_signal(signal.SIGPROF)
    signal.setitimer(signal.ITIMER_PROF, left)


def main(encoding: str, given_limits: str, given_size: str = "0", job: str = "parse") -> None:
    limits = Limits(**json.loads(given_limits))
    _confine(limits)
    gc.set_threshold(100_000)  # parsers make many objects and few cycles
    output = _Output(limits)
    try:
        given = json.loads(sys.stdin.buffer.read(int(given_size)) or "{}")
        if job == "draw":
            from unabridged.files.pdf.marking import marked_page

            data = unpacked(sys.stdin.buffer.read(), Budget(limits, {}, output))
            png, marked = marked_page(data, **given)
            output.write({"content": marked}, png)
        else:
            content = parse(
                sys.stdin.buffer.read(), encoding or None, Budget(limits, given, output)
            )
            text = content.text.encode(errors="replace")  # a mail header may hold lone surrogates
            limits.check_size(len(text))
            output.write({"content": asdict(replace(content, text=""))}, text)
    except InputError as error:
        output.write({"error": str(error)})
    except MemoryError:
        limit = f"{limits.memory:,} bytes (`extraction_memory`)"
        output.write({"error": f"Reading the file takes more memory than the limit of {limit}."})
    os._exit(0)  # freeing all that a parser made would only take time


if __name__ == "__main__":
    main(*sys.argv[1:])
