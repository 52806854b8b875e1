"""The process that parses one file: its bytes come in, and a line of JSON and its text go out."""

import contextlib
import gc
import json
import math
import os
import sys
from dataclasses import asdict, replace

from unabridged.files.formats import parse
from unabridged.files.limits import Limits
from unabridged_client.errors import InputError

_NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostby", "socket.send")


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
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(limits.seconds) + 5,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory, limits.memory))


def main() -> None:
    encoding, limits = sys.argv[1] or None, Limits(**json.loads(sys.argv[2]))
    _confine(limits)
    gc.set_threshold(100_000)  # parsers make many objects and few cycles
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not join the reply
    text = b""
    try:
        content = parse(sys.stdin.buffer.read(), encoding, limits)
        encoded = content.text.encode(errors="replace")  # a mail header may hold lone surrogates
        limits.check_size(len(encoded))
        fields, text = asdict(replace(content, text="")), encoded
    except InputError as error:
        fields = {"error": str(error)}
    except MemoryError:
        limit = f"{limits.memory:,} bytes"
        fields = {"error": f"Reading the file takes more memory than the limit of {limit}."}
    header = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
    with output:
        output.writelines([header, b"\n", text])
    os._exit(0)  # freeing all that a parser made would only take time


if __name__ == "__main__":
    main()
