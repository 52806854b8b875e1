"""A whole file to text. Parsers run in a child process, where they can hang or crash harmlessly."""

import signal
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from unabridged.files.budget import Lost
from unabridged.files.caveats import Caveat
from unabridged.files.child import Child
from unabridged.files.content import Content, decode
from unabridged.files.limits import Limits
from unabridged.files.sniffing import sniff
from unabridged_client.errors import InputError, TemporaryError
from unabridged_client.text.charsets import labelled_encoding

Tell = Callable[[float], object]  # is given the share that has been extracted


@dataclass
class Progress:
    """All that an extraction needs to go on where it stopped."""

    pages: dict[str, str] = field(default_factory=dict)  # by key, in the order they were done
    share: float = 0


def read_file(
    data: bytes, charset: str | None = None, limits: Limits | None = None, tell: Tell | None = None
) -> Content:
    """What a file of any format holds."""
    encoding = labelled_encoding(charset or "")
    if sniff(data, is_complete=True) == "text":
        return decode(data, encoding)
    progress, told = Progress(), -1.0

    def watch() -> None:
        nonlocal told
        if tell and progress.share > told:
            tell(told := progress.share)

    watch()
    content = extract(data, encoding, limits or Limits(), progress, watch)
    progress.share = 1
    watch()
    return content


def extract(
    data: bytes, encoding: str | None, limits: Limits, progress: Progress, watch: Callable[[], None]
) -> Content:
    """Go on from `progress`, and add to it.

    `watch` is called after each page, and several times a second. It may raise, to stop.
    """
    while True:
        outcome: dict[str, Any] = {}
        in_hand, num_before = None, len(progress.pages)
        with Child(data, encoding, limits, progress.pages) as child:
            for message in child.messages():
                if "begun" in message:
                    in_hand = message["begun"]
                    continue
                if "done" in message:
                    progress.pages[message["done"]], in_hand = message["page"], None
                    progress.share = max(progress.share, message["share"])
                elif message:
                    outcome = message
                if not outcome:
                    watch()
            status = child.status()
        if not status and outcome:
            return _content(outcome, child.text)
        if -status in (signal.SIGINT, signal.SIGTERM):  # as when the service is stopped
            raise TemporaryError("The file's parser was told to stop.")
        lost = Lost.SLOW if -status == getattr(signal, "SIGPROF", None) else Lost.CRASHED
        lost = Lost.STUCK if child.is_stuck else lost
        if not in_hand:
            raise InputError(_refusal(lost, limits, child))
        # A crash may come of what earlier pages left behind, so only a fresh process is believed.
        if lost is not Lost.CRASHED or len(progress.pages) == num_before:
            progress.pages[in_hand] = lost.dump()
            watch()


def _content(outcome: dict[str, Any], text: bytearray) -> Content:
    if "error" in outcome:
        raise InputError(outcome["error"])
    fields = outcome["content"]
    return Content(
        **fields | {"text": text.decode(), "caveats": [Caveat(**x) for x in fields["caveats"]]}
    )


def _refusal(lost: Lost, limits: Limits, child: Child) -> str:
    if lost is Lost.SLOW:
        return (
            f"Extracting the file's text took over the limit of {limits.seconds:g} s of processor "
            "time (`extraction_seconds`). Split it."
        )
    if lost is Lost.STUCK:
        return f"The file's parser did nothing for {child.idle_seconds:g} s, and was ended."
    return (
        f"The file made its parser stop (status {child.status()}). It is damaged, or takes more "
        f"memory than the limit of {limits.memory:,} bytes (`extraction_memory`)."
    )
