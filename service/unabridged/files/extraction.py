"""A whole file to text. Parsers run in a child process, where they can hang or crash harmlessly."""

import contextlib
import functools
import json
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict

from unabridged.files.caveats import Caveat
from unabridged.files.content import Content, decode
from unabridged.files.limits import Limits
from unabridged.files.sniffing import sniff
from unabridged_client.errors import InputError, TemporaryError
from unabridged_client.text.charsets import labelled_encoding


def read_file(data: bytes, charset: str | None = None, limits: Limits | None = None) -> Content:
    """What a file of any format holds."""
    encoding = labelled_encoding(charset or "")
    if sniff(data, is_complete=True) == "text":
        return decode(data, encoding)
    with extractor(encoding, limits or Limits()) as extract:
        return extract(data)


@contextlib.contextmanager
def extractor(encoding: str | None, limits: Limits) -> Iterator[Callable[[bytes], Content]]:
    """A function to call once, in any thread. Leaving the block ends its work."""
    command = [sys.executable, "-P", "-m", "unabridged.files.parsing"]
    child = subprocess.Popen(
        [*command, encoding or "", json.dumps(asdict(limits))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # Or Ctrl-C at a terminal would look like a damaged file. Not a session: Linux gives each
        # of those an equal share of the cores, so one parser would weigh as much as the service.
        process_group=0,
    )
    try:
        yield functools.partial(_extract, child, limits)
    finally:
        child.kill()
        child.wait()


def _extract(child: "subprocess.Popen[bytes]", limits: Limits, data: bytes) -> Content:
    with child:
        try:
            output, _ = child.communicate(data, limits.seconds)
        except subprocess.TimeoutExpired:
            raise InputError(
                f"Extracting the file's text took over the limit of {limits.seconds:g} s. Split it."
            ) from None
        finally:
            child.kill()
    if -child.returncode in (signal.SIGINT, signal.SIGTERM):  # as when the service is stopped
        raise TemporaryError("The file's parser was told to stop.")
    if child.returncode:
        raise InputError(
            f"The file made its parser stop (status {child.returncode}). It is damaged, or takes "
            f"more memory than the limit of {limits.memory:,} bytes."
        )
    header, _, text = output.partition(b"\n")
    fields = json.loads(header)
    if "error" in fields:
        raise InputError(fields["error"])
    return Content(
        **fields | {"text": text.decode(), "caveats": [Caveat(**x) for x in fields["caveats"]]}
    )
