"""How surprising a language model finds a document, and each of its passages in its place."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.task import Step, Task
from unabridged_model.runtime.layout import Layout
from unabridged_model.tasks.classify import PREVIEW
from unabridged_model.text.passages import split
from unabridged_model.text.tokens import Mark


@dataclass(frozen=True)
class Surprise:
    nats: float = 0
    num_tokens: int = 0

    @property
    def perplexity(self) -> float:
        return math.exp(self.nats / self.num_tokens)


@dataclass(frozen=True)
class PassageSurprise:
    start: int
    end: int
    page: int
    preview: str
    surprise: Surprise


@dataclass(frozen=True)
class Pending:
    """The text after the last whole passage, and for each of its tokens the end and the nats."""

    start: Mark = field(default_factory=Mark)
    text: str = ""
    ends: tuple[int, ...] = ()
    nats: tuple[float, ...] = ()


@dataclass(frozen=True)
class PerplexityState:
    whole: Surprise = field(default_factory=Surprise)
    following: float | None = None  # the nats of the first token that no window has held
    pending: Pending = field(default_factory=Pending)


@dataclass(frozen=True)
class Perplexity(Task[PerplexityState, PassageSurprise]):
    """Each token is scored once, by those before it: the first only after an opening token."""

    types = PerplexityState, PassageSurprise

    lists_passages: bool = False
    forgets: bool = False

    def key(self) -> Sequence[object]:
        return "perplexity", self.lists_passages, self.forgets

    def layout(self, manifest: Manifest) -> Layout:
        return Layout(manifest, forgets=self.forgets)

    def fold(
        self, state: PerplexityState, step: Step
    ) -> tuple[PerplexityState, Sequence[PassageSurprise]]:
        window, after = step.window, -step.heads["log_chances"].astype(np.float64)
        nats = after[:-1][-window.num_new :].tolist()
        if window.index:
            nats = [state.following, *nats[len(nats) - window.num_new + 1 :]]
        whole = Surprise(state.whole.nats + sum(nats), state.whole.num_tokens + len(nats))
        state = replace(state, whole=whole, following=float(after[-1]))
        if not self.lists_passages:
            return state, ()
        pending, ends = state.pending, window.offsets[len(window.ids) - len(nats) :, 1].tolist()
        text = window.appended_to(pending.text, pending.start.char)
        pending = Pending(pending.start, text, (*pending.ends, *ends), (*pending.nats, *nats))
        pending, parts = _passages(pending, is_complete=window.next_start is None)
        return replace(state, pending=pending), parts


def _passages(pending: Pending, is_complete: bool) -> tuple[Pending, list[PassageSurprise]]:
    """Those that are whole, and whose tokens have all been scored."""
    parts, start, ends, stop = [], pending.start, pending.ends, 0
    for passage in split([pending.text], start, is_complete=is_complete):
        if not is_complete and passage.end >= (ends[-1] if ends else 0):
            break
        first, stop = bisect_right(ends, passage.start), bisect_right(ends, passage.end)
        if own := pending.nats[first:stop]:
            place = passage.start, passage.end, passage.page, passage.text[:PREVIEW]
            parts.append(PassageSurprise(*place, Surprise(sum(own), len(own))))
        start = passage.following
    text = pending.text[start.char - pending.start.char :]
    return Pending(start, text, ends[stop:], pending.nats[stop:]), parts
