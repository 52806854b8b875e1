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


@dataclass(frozen=True)
class PagePicture:
    png: bytes
    marked: list[float] | None  # left, top, right and bottom, as shares of its sides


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
        lost = _loss(status, child)
        if not in_hand:
            raise InputError(_refusal(lost, limits, child))
        # A crash may come of what earlier pages left behind, so only a fresh process is believed.
        if lost is not Lost.CRASHED or len(progress.pages) == num_before:
            progress.pages[in_hand] = lost.dump()
            watch()


def draw_page(
    data: bytes, limits: Limits, number: int, text: str, start: int, end: int
) -> PagePicture:
    """A page of a PDF, with a stretch of the text that was extracted from that page marked."""
    given = {"number": number, "text": text, "start": start, "end": end}
    with Child(data, None, limits, given, "draw") as child:
        outcome = {key: value for message in child.messages() for key, value in message.items()}
        status = child.status()
    if "error" in outcome:
        raise InputError(outcome["error"])
    if status or not outcome:
        fault, _ = _loss(status, child).value
        raise InputError(f"Page {number} cannot be drawn, being {fault}.")
    return PagePicture(bytes(child.text), outcome["content"])


def _loss(status: int, child: Child) -> Lost:
    if -status in (signal.SIGINT, signal.SIGTERM):  # as when the service is stopped
        raise TemporaryError("The file's parser was told to stop.")
    if child.is_stuck:
        return Lost.STUCK
    return Lost.SLOW if -status == getattr(signal, "SIGPROF", None) else Lost.CRASHED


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
