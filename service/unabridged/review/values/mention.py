"""A value's place in a text, and the patterns that look beside it."""

import re
from dataclasses import dataclass
from functools import cache

from unabridged_client.schema.reviews import Value

_NEAR = 120  # characters


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    value: Value | None
    doubt: str | None = None  # why there is no value, or why it may be wrong
    period: tuple[str | None, str | None] | None = None  # its first and last day, where known
    is_bare: bool = False  # an amount with no scale of its own, which a heading may give it


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A space stands for any white space. These are slow to compile, so each waits for its use."""
    return re.compile(source.replace(" ?", r"\s*+").replace(" ", r"\s++"), re.IGNORECASE)


def note(text: str, start: int, end: int, why: str) -> str:
    return f'"{" ".join(text[start:end].split())}" {why}.'


def doubted(text: str, start: int, end: int, why: str) -> Mention:
    return Mention(start, end, None, note(text, start, end, why))


def before(source: str, text: str, end: int) -> re.Match[str] | None:
    """The longest match that ends here."""
    return pattern(rf"(?:{source})\Z").search(text, max(end - _NEAR, 0), end)


def after(source: str, text: str, start: int) -> re.Match[str] | None:
    return pattern(source).match(text, start)
