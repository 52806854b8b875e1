"""What a file was found to hold."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unabridged.files.caveats import Caveat, unread
from unabridged.files.decoding import Decoding
from unabridged.files.sniffing import Format

_MAX_NAMED = 10


@dataclass(frozen=True)
class Content:
    text: str
    format: Format  # for gzip, that of the file inside
    encoding: str | None = None
    num_pages: int | None = None  # each ends with a form feed
    caveats: Sequence[Caveat] = ()  # what was left unread, or may have been misread
    ocr_pages: Sequence[int] = ()  # counted from 1

    @property
    def warnings(self) -> list[str]:
        return [each.text for each in self.caveats]


def decode(data: bytes, encoding: str | None) -> Content:
    """A whole text file."""
    state, text = Decoding(encoding).advance(data, is_complete=True)
    state.check()
    return Content(text, "text", state.encoding or "utf-8", caveats=state.caveats)


def listing(names: Sequence[str]) -> str:
    """Names for a warning, which must stay short however many there are."""
    more = f" and {len(names) - _MAX_NAMED:,} more" if names[_MAX_NAMED:] else ""
    return ", ".join(name[:100] for name in names[:_MAX_NAMED]) + more


def page_ranges(numbers: Sequence[int]) -> str:
    """[2, 5, 6, 7] as "pages 2, 5-7"."""
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    names = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return f"{'pages' if numbers[1:] else 'page'} {listing(names)}"


def unread_pages(faulty: Mapping[tuple[str, str], Sequence[int]], count: int) -> list[Caveat]:
    """From the numbers of the pages that have each fault and obstacle."""
    return [
        unread(
            f"{len(numbers):,} of {count:,} pages could not be read, being {fault}: "
            f"{page_ranges(numbers)}. {obstacle}".strip()
        )
        for (fault, obstacle), numbers in faulty.items()
    ]
