"""A reading: one task on one document, as far as it has come."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self

from unabridged_model.reading.stretch import Stretch
from unabridged_model.reading.task import Part, State, Step
from unabridged_model.runtime.passes import memory_length
from unabridged_model.text.tokens import Mark


@dataclass(frozen=True)
class OpenParagraph:
    """The paragraph that is being read, or is next."""

    start: Mark = field(default_factory=Mark)  # only white space lies between here and it
    num_windows: int = 0


@dataclass(frozen=True)
class Reading(Generic[State, Part]):
    """A cursor, the task's state and its parts.

    Only `parts` grows with the document, and whoever stores a reading files those away. The memory
    that goes with a reading is kept apart too, because it is large and can be rebuilt.
    """

    state: State
    parts: tuple[Part, ...] = ()
    num_filed: int = 0  # earlier parts, which are kept elsewhere

    num_windows: int = 0  # read
    num_skipped: int = 0  # windows left out by `max_windows`
    num_tokens: int = 0
    num_unknown_chars: int = 0  # lost to the unknown token
    num_remembered: int | None = None  # the most tokens that a window has had in memory
    has_pages: bool = False
    # Where the next window starts, preceded by the starts of those that a replay of memory needs.
    marks: tuple[Mark, ...] = (Mark(),)
    paragraph: OpenParagraph = field(default_factory=OpenParagraph)
    stretch: Stretch | None = None  # the windows that the state has yet to count
    is_finished: bool = False
    # After a draft: the reading of the doubtful windows while it lasts, and then their number.
    second: "Reading[State, Part] | None" = None
    num_verified: int | None = None

    @property
    def num_passes(self) -> int:
        """How far it has come. Unlike the cursor, this never goes back."""
        return self.num_windows + (self.second.num_windows if self.second else 0)

    @property
    def has_result(self) -> bool:
        return self.num_windows > (self.stretch.num_windows if self.stretch else 0)

    def past(self, step: Step) -> Self:
        """With its cursor and counts moved past a window."""
        window, marks, paragraph = step.window, self.marks, self.paragraph
        if window.next_start:
            marks = (*marks, window.next_start)[-(step.layout.num_replay_windows + 1) :]
            if window.paragraph:
                paragraph = OpenParagraph(window.paragraph.origin, window.index + 1)
        elif window.restart:
            marks, paragraph = (window.restart,), OpenParagraph(window.restart)
        new = slice(len(window.ids) - window.num_new, None)
        unknown = window.offsets[new][window.ids[new] == step.layout.manifest.unknown_id]
        held = max(self.num_remembered or 0, memory_length(step.framed.memory))
        return replace(
            self,
            num_remembered=held if step.layout.memory else None,
            num_windows=self.num_windows + 1,
            num_tokens=self.num_tokens + window.num_new,
            num_unknown_chars=self.num_unknown_chars + int((unknown[:, 1] - unknown[:, 0]).sum()),
            has_pages=self.has_pages or window.start.page > 0 or "\f" in window.text,
            marks=marks,
            paragraph=paragraph,
        )


AnyReading = Reading[Any, Any]
