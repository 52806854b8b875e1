"""Labels for a document: its windows' logits, pooled. With a hypothesis, whether it is entailed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from unabridged_model.bundle.manifest import Head
from unabridged_model.bundle.scores import PooledLogits, weight_of
from unabridged_model.reading.task import Doubt, Step, Task
from unabridged_model.tasks import entailment
from unabridged_model.tasks.evidence import Excerpt, keep

PREVIEW = 80  # code points kept of a paragraph's text


@dataclass(frozen=True)
class ClassifyState:
    votes: PooledLogits = field(default_factory=PooledLogits)
    evidence: tuple[Excerpt, ...] = ()
    paragraph_votes: PooledLogits = field(default_factory=PooledLogits)  # of the open one


@dataclass(frozen=True)
class Classify(Task[ClassifyState, Excerpt]):
    """Its parts are the paragraphs that it reads apart or, with `lists_windows`, the windows."""

    types = ClassifyState, Excerpt
    pools = True

    lists_windows: bool = False

    def key(self) -> Sequence[object]:
        parts = "paragraphs" if self.unit else "windows" if self.lists_windows else None
        draft = () if self.margin is None else ("draft",)
        return self.question, 0, parts, None, (), *draft  # as format 1 names them

    def fold(self, state: ClassifyState, step: Step) -> tuple[ClassifyState, Sequence[Excerpt]]:
        logits, head = step.heads["logits"], step.layout.manifest.head
        if self.question:
            logits, head = entailment.reduce(logits, step.layout.manifest), "multi_label"
        return counted(state, step, logits, head, self.lists_windows)

    def doubt(self, state: ClassifyState) -> Doubt[ClassifyState] | None:
        """Every window bears on the mean, so a close label has them all read again."""
        if self.margin is None:
            return None
        second, first = sorted(state.votes.logits("mean"))[-2:]
        return Doubt(self.start()) if first - second < self.margin else None


def counted(
    state: ClassifyState, step: Step, logits: NDArray[np.float32], head: Head, lists_windows: bool
) -> tuple[ClassifyState, Sequence[Excerpt]]:
    window = step.window
    weight = weight_of(window, step.layout.manifest)
    excerpt = Excerpt.of(window, PooledLogits().add(logits, weight))
    state = replace(state, votes=state.votes.add(logits, weight))
    if head != "regression" and excerpt.text:
        state = replace(state, evidence=keep((*state.evidence, excerpt), state.votes, head))
    if not (paragraph := window.paragraph):
        return state, [replace(excerpt, text="")] * lists_windows
    votes = state.paragraph_votes.add(logits, weight)
    if window.next_start:
        return replace(state, paragraph_votes=votes), ()
    start, preview = paragraph.start, paragraph.text[:PREVIEW]
    part = Excerpt(start.char, paragraph.end.char, start.page + 1, preview, votes)
    return replace(state, paragraph_votes=PooledLogits()), [part]
