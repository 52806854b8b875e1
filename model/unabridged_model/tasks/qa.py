"""The answer to a question: spans ranked on one scale across windows."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from unabridged_client.schema.qa import MAX_ANSWER_TOKENS, MAX_ANSWERS
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.bundle.scores import sigmoid
from unabridged_model.reading.task import Doubt, Step, Task
from unabridged_model.runtime.passes import Heads, Pass
from unabridged_model.text.characters import Characters
from unabridged_model.text.tokens import Ids, Mark
from unabridged_model.text.windows import Window

CONTEXT = 100  # code points on each side of an answer, at most
MAX_VERIFIED = 16  # windows


@dataclass(frozen=True)
class Candidate:
    text: str
    start: int
    end: int
    page: int
    log_odds: float  # of this span against "no answer in its window"
    context: str = ""  # the answer and the text around it
    context_start: int = 0


@dataclass(frozen=True)
class Contender:
    """A window whose best span, by the draft, is within the margin of the best of all."""

    log_odds: float
    index: int
    mark: Mark  # where tokenising can start for it
    start: int
    end: int

    def holds(self, answer: Candidate) -> bool:
        return answer.start < self.end and answer.end > self.start


@dataclass(frozen=True)
class QAState:
    answers: tuple[Candidate, ...] = ()  # the best so far, best first
    contenders: tuple[Contender, ...] = ()  # the best first


@dataclass(frozen=True)
class QA(Task[QAState, None]):
    types = QAState, None

    max_answer_tokens: int = MAX_ANSWER_TOKENS
    borders: tuple[int, ...] = ()  # in a packed text, which is never stored: no answer crosses one

    def key(self) -> Sequence[object]:
        count, terms, _, size = astuple(self.selection) if self.selection else (None, (), (), None)
        extras = filter(None, [size, self.margin is not None and "draft"])
        return self.question, self.max_answer_tokens, None, count, terms, *extras

    def drafts(self, window: Window) -> bool:
        """A text's only window would be read again in any case."""
        return self.margin is not None and bool(window.index or window.next_start)

    def fold(self, state: QAState, step: Step) -> tuple[QAState, Sequence[None]]:
        known, window, floor = state.answers, step.window, -np.inf
        if len(known) == MAX_ANSWERS:  # a weaker span is neither an answer nor a contender
            floor = min(known[-1].log_odds, known[0].log_odds - (self.margin or 0))
        answers = rank(known, spans := self._spans(step, floor), window)
        if len(answers) < len(known) == MAX_ANSWERS:  # one span put out two, which makes room
            answers = rank(known, self._spans(step), window)
        if self.margin is None or not self.drafts(window) or not len(spans.first):
            return QAState(answers, state.contenders), ()
        start, end = window.offsets[[0, -1], [0, 1]].tolist()
        own = Contender(float(spans.log_odds.max()), window.index, window.start, start, end)
        best = sorted((*state.contenders, own), key=lambda each: -each.log_odds)[:MAX_VERIFIED]
        least = (answers[0] if answers else best[0]).log_odds - self.margin
        return QAState(answers, tuple(each for each in best if each.log_odds >= least)), ()

    def doubt(self, state: QAState) -> Doubt[QAState] | None:
        """The contenders' own spans take the place of those that the draft found there."""
        if not (windows := sorted(state.contenders, key=lambda each: each.index)):
            return None
        others = (x for x in state.answers if not any(each.holds(x) for each in windows))
        return Doubt(QAState(tuple(others)), {each.index: each.mark for each in windows})

    def _spans(self, step: Step, floor: float = -np.inf) -> "SpanScores":
        manifest = step.layout.manifest
        spans = spans_of(manifest, step.framed, step.heads, self.max_answer_tokens, floor)
        is_kept = spans.log_odds >= floor
        if self.borders:
            runs = np.searchsorted(self.borders, step.window.offsets[:, 1])
            is_kept &= runs[spans.first] == runs[spans.last]
        return SpanScores(spans.first[is_kept], spans.last[is_kept], spans.log_odds[is_kept])


@dataclass(frozen=True)
class SpanScores:
    """Candidates in one window, by their first and last document token."""

    first: Ids
    last: Ids
    log_odds: NDArray[np.float64]


def spans_of(
    manifest: Manifest,
    framed: Pass,
    heads: Heads,
    max_tokens: int = MAX_ANSWER_TOKENS,
    floor: float = -np.inf,
) -> SpanScores:
    """Spans whose log-odds are below `floor` may be left out."""
    if manifest.head == "beam":
        return beam_spans(heads, framed.document, max_tokens)
    return all_spans(heads, framed.document, null_of(manifest, framed), max_tokens, floor)


def null_of(manifest: Manifest, framed: Pass) -> int:
    """The position that stands for "no answer here"."""
    return int(np.argmax(framed.ids == manifest.cls_id))


def all_spans(
    heads: Heads, document: slice, null: int, max_tokens: int, floor: float
) -> SpanScores:
    """Each span is scored by its start and end logits, less those of the `null` position."""
    start, end = (heads[name].astype(np.float64) for name in ("start_logits", "end_logits"))
    starts, ends = start[document], end[document]
    hopeful = np.flatnonzero(starts + ends.max() - start[null] - end[null] >= floor)
    rows, extra = np.nonzero(hopeful[:, None] + np.arange(max_tokens) < len(ends))
    first = hopeful[rows]
    last = first + extra
    return SpanScores(first, last, starts[first] + ends[last] - start[null] - end[null])


def beam_spans(heads: Heads, document: slice, max_tokens: int) -> SpanScores:
    """The beam's spans, scored by p(answerable) * p(start) * p(end | start)."""
    num_ends = len(heads["end_top_index"]) // len(heads["start_top_index"])
    first = np.tile(heads["start_top_index"], num_ends) - document.start
    last = heads["end_top_index"] - document.start
    is_valid = (first >= 0) & (first <= last) & (last < document.stop - document.start)
    is_valid &= last - first < max_tokens
    answerable = sigmoid(-heads["cls_logits"])  # the logit is "impossible"
    chance = answerable * np.tile(heads["start_top_probs"], num_ends) * heads["end_top_probs"]
    chance = np.clip(chance[is_valid].astype(np.float64), 1e-300, 1 - 1e-16)
    return SpanScores(first[is_valid], last[is_valid], np.log(chance) - np.log1p(-chance))


def rank(known: tuple[Candidate, ...], spans: SpanScores, window: Window) -> tuple[Candidate, ...]:
    """Merge a window's spans into the best answers so far. Of two that overlap, one stays."""
    if not len(spans.first):
        return known
    token_starts, token_ends = _tidy_offsets(window)
    starts = np.concatenate([np.array([a.start for a in known], int), token_starts[spans.first]])
    ends = np.concatenate([np.array([a.end for a in known], int), token_ends[spans.last]])
    log_odds = np.concatenate([[a.log_odds for a in known], spans.log_odds])
    log_odds[starts >= ends] = -np.inf

    ranked: list[Candidate] = []
    while len(ranked) < MAX_ANSWERS and len(log_odds):
        if log_odds[best := int(log_odds.argmax())] == -np.inf:
            break
        start, end = int(starts[best]), int(ends[best])
        is_known = best < len(known)
        ranked.append(
            known[best] if is_known else _answer(window, start, end, float(log_odds[best]))
        )
        if is_known and end <= window.start.char:  # it overlaps nothing
            log_odds[best] = -np.inf
        else:
            log_odds[(starts < end) & (ends > start)] = -np.inf
    return tuple(ranked)


def _answer(window: Window, start: int, end: int, log_odds: float) -> Candidate:
    before, after = window.excerpt(start - CONTEXT, start), window.excerpt(end, end + CONTEXT)
    if len(before) == CONTEXT:  # it may start in the middle of a word
        before = re.sub(r"^\S{0,24}\s", "", before)
    if len(after) == CONTEXT:
        after = re.sub(r"\s\S{0,24}\Z", "", after)
    text, before = window.excerpt(start, end), before.lstrip()
    context = before + text + after.rstrip()
    return Candidate(
        text, start, end, window.page_at(start), log_odds, context, start - len(before)
    )


def _tidy_offsets(window: Window) -> tuple[Ids, Ids]:
    """Where an answer that starts or ends at each token does so: inside spaces, outside accents."""
    folded = window.folded()
    characters, offsets = Characters(folded.text), folded.locate(window.offsets)
    firsts = characters.skip_spaces(offsets[:, 0])
    ends = characters.back_over_spaces(characters.skip_accents(offsets[:, 1]))
    places = np.append(folded.places, [window.start.char + len(window.text), window.start.char - 1])
    return places[firsts], places[ends - 1] + 1
