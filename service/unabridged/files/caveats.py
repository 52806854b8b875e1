"""Warnings about a file. Each has its kind, so nothing has to be decided by its words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["unread", "notice"]


@dataclass(frozen=True)
class Caveat:
    kind: Kind
    text: str


def unread(text: str) -> Caveat:
    """Some of the file's words may be missing or garbled, so nothing can be called absent."""
    return Caveat("unread", text)


def notice(text: str) -> Caveat:
    """All the words that a person would read are there."""
    return Caveat("notice", text)


def is_whole(caveats: Iterable[Caveat]) -> bool:
    return all(each.kind == "notice" for each in caveats)
