"""Labelled spans of whole words, from a label for each token."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unabridged_model.reading.task import Step, Task
from unabridged_model.tasks.tag_words import Words
from unabridged_model.text.windows import Window

MAX_SPAN = 20_000  # code points; a longer one is split, so that a state stays small
_FAINT = 0.01  # below this score, a window gives only its best guess for a label


@dataclass(frozen=True)
class LabelledSpan:
    label: str
    start: int
    end: int
    page: int
    text: str
    score: float  # the mean of its words'
    is_guess: bool = False  # the model gave these words another label, or none


@dataclass(frozen=True)
class OpenSpan:
    """A span that ends with the last word read, and may go on."""

    span: LabelledSpan
    num_words: int = 0
    takes_more: bool = True  # false after a label that says "last"


@dataclass(frozen=True)
class TagState:
    reached: int = 0  # the end of the last word read
    open: tuple[OpenSpan, ...] = ()
    following: str = ""  # the text after that word, which the next window may start beyond
    tail: tuple[LabelledSpan, ...] = ()  # the remaining spans, should no other window come


@dataclass(frozen=True)
class Tag(Task[TagState, LabelledSpan]):
    """Its parts are the spans. Each word is read from the window where it has most context."""

    types = TagState, LabelledSpan

    floor: float | None = None  # also give guesses that score this much

    def key(self) -> Sequence[object]:
        return "tag", self.floor

    def fold(self, state: TagState, step: Step) -> tuple[TagState, Sequence[LabelledSpan]]:
        # The next window takes over in the middle of the overlap, or sooner if it has memory.
        manifest, window, words = step.layout.manifest, step.window, Words.of(step)
        seam = step.layout.step + max(manifest.overlap - manifest.memory + 1, 0) // 2
        first, last = bisect_left(words.starts, state.reached), len(words.starts)
        middle = max(first, bisect_left(words.tokens, seam))
        state, spans = _join(state, window, words, range(max(first - 1, 0), middle))
        ending, tail = _join(state, window, words, range(middle, last))
        spans += self._guesses(window, words, range(first, middle))
        tail += [each.span for each in ending.open]
        tail += self._guesses(window, words, range(middle, last))
        return replace(state, tail=tuple(tail)), spans

    def finish(self, state: TagState) -> Sequence[LabelledSpan]:
        return state.tail

    def _guesses(self, window: Window, words: Words, among: range) -> Iterator[LabelledSpan]:
        """Around each peak of a label's score, the words that score half as much or more."""
        for column, label in enumerate(words.labels if among and self.floor is not None else ()):
            scores = np.where(words.is_inside[:, column], -1, words.scores[:, column])
            least = self.floor or 0
            while scores[peak := among.start + int(scores[among].argmax())] >= least:
                [low] = np.nonzero(np.r_[True, scores < scores[peak] / 2, True])
                first, stop = int(low[low <= peak][-1]), int(low[low > peak + 1][0]) - 1
                start, end = words.starts[first], words.ends[stop - 1]
                text, score = window.excerpt(start, end), float(scores[first:stop].mean())
                yield LabelledSpan(label, start, end, window.page_at(start), text, score, True)
                scores[first:stop], least = -1, max(least, _FAINT)


def _join(
    state: TagState, window: Window, words: Words, among: range
) -> tuple[TagState, list[LabelledSpan]]:
    """Add words to the open spans, and give those that they close."""
    reached, held, closed = state.reached, {x.span.label: x for x in state.open}, []

    def onward(end: int) -> str:
        earlier = state.following[: max(window.start.char - reached, 0)]
        return earlier + window.excerpt(reached, end)

    def grown(span: LabelledSpan, end: int) -> LabelledSpan | None:
        text = span.text + onward(end)
        return (
            replace(span, end=end, text=text) if len(text) == end - span.start <= MAX_SPAN else None
        )

    has_label = np.count_nonzero(words.is_inside, axis=1).tolist()
    for number in among:
        start, end = words.starts[number], words.ends[number]
        if end <= reached:
            continue
        if not (held or has_label[number]):
            reached = end
            continue
        before, held = held, {}
        if start < reached:  # the rest of a word that the last window cut
            for label, each in list(before.items()):
                if span := grown(each.span, end):
                    held[label] = replace(before.pop(label), span=span)
        for column in np.flatnonzero(words.is_inside[number]).tolist() if start >= reached else ():
            label, prefix = words.labels[column], words.prefixes[number, column]
            score, last = float(words.scores[number, column]), before.get(label)
            if last and last.takes_more and prefix not in "BSU" and (span := grown(last.span, end)):
                count = before.pop(label).num_words + 1
                span = replace(span, score=span.score + (score - span.score) / count)
            else:
                page, text, count = window.page_at(start), window.excerpt(start, end), 1
                span = LabelledSpan(label, start, end, page, text, score)
            held[label] = OpenSpan(span, count, prefix not in "ELSU")
        closed += [each.span for each in before.values()]
        reached = end
    following = onward(reached + MAX_SPAN) if held else ""
    return TagState(reached, tuple(held.values()), following), closed
