"""Text to passages: whole sentences, about 500 characters, within one clause or section.

Where a passage ends depends only on the text from its start, so splitting can resume at any end.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from unabridged_model.text.paragraphs import Paragraph, divide, paragraphs, starts_clause
from unabridged_model.text.sentences import sentence_ends
from unabridged_model.text.tokens import Mark

SIZE, MAX_SIZE = 520, 1000  # code points, a run of white space counting as one
MAX_LEAD = 200  # passages that are further apart are not neighbours

_HORIZON = 8192  # code points, whatever their kind
_LOOKAHEAD = 160  # of what follows a border, and bears on it
_MAX_HEADING = 100
_UP_TO = {size: re.compile(rf"(?:\s+|\S){{0,{size}}}") for size in (SIZE, MAX_SIZE)}


@dataclass(frozen=True)
class Passage:
    start: int
    end: int
    page: int
    text: str
    lead: str  # the white space before it, or the last of that
    end_byte: int
    vector: str = ""  # float32, in Base64

    @classmethod
    def of(cls, found: Paragraph, vector: str = "") -> "Passage":
        start, end = found.start, found.end
        return cls(start.char, end.char, start.page + 1, found.text, found.lead, end.byte, vector)

    @property
    def following(self) -> Mark:
        return Mark(self.end_byte, self.end, 0, self.page - 1 + self.text.count("\f"))


def split(
    chunks: Iterable[str], start: Mark | None = None, *, is_complete: bool = True
) -> Iterator[Passage]:
    """Passages without vectors."""
    return map(Passage.of, passages(chunks, start or Mark(), is_complete=is_complete))


def passages(
    chunks: Iterable[str], start: Mark, *, is_complete: bool = True
) -> Iterator[Paragraph]:
    """The passages that follow `start`. The open end of an incomplete text is held back."""
    return divide(chunks, start, is_complete, _end, MAX_LEAD)


def _end(text: str, start: int, is_complete: bool) -> int | None:
    ahead = text[start : start + _HORIZON]
    size = _size(ahead, is_complete or len(ahead) == _HORIZON)
    return start + size if size else None


def _size(text: str, is_all: bool) -> int | None:
    """Of the passage that starts the text, or None if that depends on text still to come."""
    for size, pattern in _UP_TO.items():
        limit = len(next(pattern.finditer(text))[0])
        if limit + _LOOKAHEAD > len(text) and not is_all:
            return None
        ahead = text[: limit + _LOOKAHEAD]
        ends = [end for end in sentence_ends(ahead) if end <= limit]
        for one, following in pairwise(paragraphs([ahead], Mark())):
            if (end := one.end.char) > limit:
                break
            if _is_heading(one.text) and not any(each <= end for each in ends):
                continue  # it stays with what follows it
            if starts_clause(following.text) or _is_heading(following.text):
                return end
            ends.append(end)
        if not text[limit:].strip() and len(text) < limit + _LOOKAHEAD:
            return limit
        if ends:
            return max(ends) if size == SIZE else min(ends)
    return max((space.start() for space in re.finditer(r"\s", text[:limit])), default=limit)


def _is_heading(paragraph: str) -> bool:
    is_short = len(paragraph) <= _MAX_HEADING
    return paragraph.startswith("#") or (is_short and paragraph[-1] not in '.!?;,"”)。！？；')
