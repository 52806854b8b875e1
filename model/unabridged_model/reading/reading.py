"""A reading: one task on one document, as far as it has come."""

from dataclasses import dataclass, field

from unabridged_model.bundle.scores import PooledLogits
from unabridged_model.tasks.answers import Candidate
from unabridged_model.tasks.evidence import Excerpt
from unabridged_model.text.tokens import Mark


@dataclass(frozen=True)
class OpenParagraph:
    """The paragraph that is being read, or is next."""

    start: Mark = field(default_factory=Mark)  # only white space lies between here and it
    num_windows: int = 0
    votes: PooledLogits = field(default_factory=PooledLogits)


@dataclass(frozen=True)
class Reading:
    """A cursor and what has been folded so far.

    Only `parts` grows with the document, and whoever stores a reading files those away. The memory
    that goes with a reading is kept apart too, because it is large and can be rebuilt.
    """

    num_windows: int = 0  # read
    num_skipped: int = 0  # windows left out by `max_windows`
    num_tokens: int = 0
    num_unknown_chars: int = 0  # lost to the unknown token
    has_pages: bool = False
    # Where the next window starts, preceded by the starts of those that a replay of memory needs.
    marks: tuple[Mark, ...] = (Mark(),)
    paragraph: OpenParagraph = field(default_factory=OpenParagraph)
    is_finished: bool = False

    votes: PooledLogits = field(default_factory=PooledLogits)
    evidence: tuple[Excerpt, ...] = ()
    parts: tuple[Excerpt, ...] = ()  # each window or paragraph, if the task lists them
    num_filed: int = 0  # earlier parts, which are kept elsewhere
    answers: tuple[Candidate, ...] = ()
