"""How much of a document a search index holds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Indexed:
    num_passages: int = 0
    is_whole: bool = False
