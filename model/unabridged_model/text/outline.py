"""What a text's layout says: which section a place is in, and what is no part of its clauses."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from unabridged_model.text.furniture import Span, furniture, merged
from unabridged_model.text.headings import Heading, headings

_START, _END = itemgetter(0), itemgetter(1)
_MAX_LEAP = 15  # from one clause's number to the next that is seen
_GOES_ON = re.compile(r"[a-z$€£]|\(?\d[\d,]*\)? [a-z]")
_SOLID = re.compile(r"\S")
_CLOSED = re.compile(r"[.!?:;。][\"'”’)\]]?\Z")


@dataclass(frozen=True)
class Outline:
    """It holds offsets, and not the text. Its spans take in the white space around them."""

    furniture: Sequence[Span] = ()
    headings: Sequence[Span] = ()
    sections: Sequence[tuple[int, str]] = ()  # the start and the name of each

    @classmethod
    def of(cls, text: str) -> "Outline":
        body = cls(spans := furniture(text)).blanked(text)
        found = list(headings(body))
        titles = merged(body, ((x.start, x.end) for x in found if x.end > x.start))
        return cls(spans, titles, list(_sections(body, found)))

    @property
    def size(self) -> int:
        return len(self.furniture) + len(self.headings) + len(self.sections)

    def blanked(self, text: str) -> str:
        """With spaces for its furniture, so offsets stay, and a sentence goes on across a page."""
        parts, last = [], 0
        for start, end in self.furniture:
            is_open = not _CLOSED.search(text[max(start - 2, 0) : start])
            gone = r"[^\f]" if is_open and _GOES_ON.match(text, end) else r"\S"
            parts += [text[last:start], re.sub(gone, " ", text[start:end])]
            last = end
        return "".join([*parts, text[last:]]) if parts else text

    def section_at(self, start: int) -> str | None:
        """Such as "6.1 General". What starts with a heading is in the section that this opens."""
        start = _past(self.headings, _past(self.furniture, start))
        number = bisect_right(self.sections, start, key=_START)
        return self.sections[number - 1][1] if number else None

    def is_number(self, start: int, text: str) -> bool:
        """Whether these words are only the number that opens a clause."""
        number = bisect_right(self.sections, start, key=_START)
        at, name = self.sections[number - 1] if number else (start, "")
        own = name.split()[:2]
        return text[:1].isdigit() and text.rstrip(".") in own and start - at <= len(own[0]) + 1

    def is_furniture(self, start: int, end: int) -> bool:
        return _past(self.furniture, start) >= end

    def without_furniture(self, start: int, end: int) -> Span | None:
        """A span that has none at its ends. None if little else is left."""
        first, last = _past(self.furniture, start), end
        if span := _holding(self.furniture, end - 1):
            last = span[0]
        return (first, last) if 4 * (last - first) > end - start else None

    def quote(self, start: int, end: int, within: Span) -> Span:
        """A stretch around `start:end`, as far as `within` goes and no heading comes."""
        number = bisect_right(self.headings, start, key=_END)
        first = self.headings[number - 1][1] if number else 0
        number = bisect_right(self.headings, end - 1, key=_START)
        last = self.headings[number][0] if number < len(self.headings) else within[1]
        return max(first, within[0]), min(last, within[1])

    def past_heading(self, start: int) -> int:
        return _past(self.headings, start)


def _holding(spans: Sequence[Span], place: int) -> Span | None:
    number = bisect_right(spans, place, key=_START)
    return spans[number - 1] if number and place < spans[number - 1][1] else None


def _past(spans: Sequence[Span], place: int) -> int:
    return span[1] if (span := _holding(spans, place)) else place


def _sections(text: str, found: Sequence[Heading]) -> Iterator[tuple[int, str]]:
    """A clause without a title has that of the nearest section that holds it."""
    repeats = Counter(each.title for each in found if not each.number)
    titles: dict[tuple[str, ...], str] = {}  # of the open sections, by number
    above = Heading(0, 0)  # the last one, if it had no number in digits
    top, listed = 0, 0  # the first part of the last clause's number, and the last item of a list
    for each in found:
        number = tuple(each.number.rpartition(" ")[2].removesuffix(".0").split("."))
        title = each.title.rstrip(" -_.")
        is_bare = each.end == each.start  # so it may be a figure, or an item of a list
        if not number[0].isdecimal() or each.is_annex:
            is_running = not each.number and top and repeats[each.title] > 2
            if not (each.is_item or is_bare or is_running):
                top, above = 0 if " " in each.number else top, each
                yield each.start, f"{each.number} {title}".strip()
            continue
        own = int(number[0])
        if is_bare and not number[1:] and (own <= top or own == listed + 1 > 1):
            listed = own
            continue
        if is_bare and top and not top <= own <= top + _MAX_LEAP and number[-1] != "1":
            continue
        titles = {x: name for x, name in titles.items() if top and x == number[: len(x)] != number}
        if above.title and not titles and not _SOLID.search(text, above.end, each.start):
            titles[number[:1]] = above.title
        if title:
            titles[number] = title
        top, listed = own, 0
        yield each.start, f"{each.number} {titles[max(titles, key=len)] if titles else ''}".strip()
