"""A reading: one task on one document, as far as it has come."""

from dataclasses import dataclass, field

from unabridged_model.reading.answers import Answer
from unabridged_model.reading.labels import Votes
from unabridged_model.reading.tokens import Mark


@dataclass(frozen=True)
class Reading:
    """A cursor and what has been folded so far. Its size does not depend on the document's.

    The memory that goes with it is kept apart, because it is large and can be rebuilt.
    """

    num_windows: int = 0
    num_tokens: int = 0
    num_unknown_chars: int = 0  # lost to the unknown token
    has_pages: bool = False
    # Where the next window starts, preceded by the starts of those that a replay of memory needs.
    marks: tuple[Mark, ...] = (Mark(),)
    is_finished: bool = False

    votes: Votes = field(default_factory=Votes)
    answers: tuple[Answer, ...] = ()
