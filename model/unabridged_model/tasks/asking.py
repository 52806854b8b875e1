"""Questions to a language model, answered by the scores of its next token.

The document comes first, and is read once. The questions follow each stretch of it that the model
has in view, all in one pass, and none enters memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unabridged_client.errors import InputError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import Part, State, Step, Task, frame_after
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory, Pass
from unabridged_model.tasks.classify import ClassifyState, counted
from unabridged_model.tasks.evidence import Excerpt
from unabridged_model.tasks.judge import JudgeState
from unabridged_model.tasks.rerank import Rerank, RerankState
from unabridged_model.text.windows import Window

MAX_ASKED = 3072  # tokens of all questions together. Attention over them grows as their square.

Tokens = tuple[int, ...]

_VERDICT = '\n\nStatement: {}\nDoes the text above say so? Answer "Yes", "No" or "Unknown".'
_LABEL = '\n\n{}\nIs that true of the text above? Answer "Yes" or "No".'


@dataclass(frozen=True)
class Asking(Task[State, Part]):
    """Its `question` is what comes before the document, ending with the tokens of `lead`."""

    pools = True

    endings: tuple[Tokens, ...] = ()
    answers: Tokens = ()  # each is weighed against the last
    lead: str = ""

    def key(self) -> Sequence[object]:
        return type(self).__name__, self.question, self.endings, self.answers, self.unit

    def layout(self, manifest: Manifest) -> Layout:
        return Layout(manifest, self.question, is_bare=True)

    def frame(self, bundle: Bundle, window: Window, memory: Memory = ()) -> Pass:
        layout = self.layout(bundle.manifest)
        framed = frame_after(self.lead, bundle, layout, window, memory)
        if not layout.ends_stretch(window):
            return replace(framed, asked=framed.asked[:1])
        lasts = len(framed.ids) - 1 + np.cumsum([len(each) for each in self.endings])
        depths = [np.arange(1, len(each) + 1) for each in self.endings]
        return replace(
            framed,
            ids=np.concatenate([framed.ids, *self.endings]),
            segments=np.concatenate([framed.segments, *depths]),
            asked=np.array([(last, answer) for last in lasts for answer in self.answers]),
        )

    def log_odds(self, step: Step) -> NDArray[np.float32]:
        """[endings, answers but the last]"""
        chances: NDArray[np.float32] = step.heads["log_chances"].reshape(len(self.endings), -1)
        return chances[:, :-1] - chances[:, -1:]


@dataclass(frozen=True)
class Verdicts:
    each: tuple[JudgeState, ...] = ()


@dataclass(frozen=True)
class AskVerdicts(Asking[Verdicts, None]):
    types = Verdicts, None

    @classmethod
    def of(cls, bundle: Bundle, statements: Sequence[str]) -> "AskVerdicts":
        before, endings = _chat(bundle, _VERDICT, statements)
        return cls(before, endings=endings, answers=_firsts(bundle, "Yes", "No", "Unknown"))

    def fold(self, state: Verdicts, step: Step) -> tuple[Verdicts, Sequence[None]]:
        before = state.each or [JudgeState()] * len(self.endings)
        pairs = zip(before, self.log_odds(step).tolist(), strict=True)
        return Verdicts(tuple(old.best_of(*new) for old, new in pairs)), ()


@dataclass(frozen=True)
class Labels:
    each: tuple[ClassifyState, ...] = ()


@dataclass(frozen=True)
class AskLabels(Asking[Labels, tuple[Excerpt, ...]]):
    """What a `Classify` for each hypothesis gives with an NLI model, from one reading."""

    types = Labels, tuple[Excerpt, ...]

    lists_windows: bool = False

    @classmethod
    def of(cls, bundle: Bundle, hypotheses: Sequence[str]) -> "AskLabels":
        before, endings = _chat(bundle, _LABEL, hypotheses)
        # The odds of "Yes" both rank hypotheses and judge one alone, so they fill both columns.
        return cls(before, endings=endings, answers=_firsts(bundle, "Yes", "Yes", "No"))

    def key(self) -> Sequence[object]:
        return *super().key(), self.lists_windows

    def fold(self, state: Labels, step: Step) -> tuple[Labels, Sequence[tuple[Excerpt, ...]]]:
        before = state.each or [ClassifyState()] * len(self.endings)
        folded = [
            counted(old, step, logits, "multi_label", self.lists_windows)
            for old, logits in zip(before, self.log_odds(step), strict=True)
        ]
        states, parts = zip(*folded, strict=True)
        return Labels(states), list(zip(*parts, strict=True))

    @staticmethod
    def apart(reading: AnyReading) -> list[AnyReading]:
        """A reading for each hypothesis."""
        return [
            replace(reading, state=state, parts=tuple(part[number] for part in reading.parts))
            for number, state in enumerate(reading.state.each)
        ]


@dataclass(frozen=True)
class AskRelevance(Asking[RerankState, None]):
    """Here the query comes first, as such rerankers were trained, and stays in memory."""

    types = RerankState, None

    @classmethod
    def of(cls, bundle: Bundle, query: str) -> "AskRelevance":
        frame, lead = bundle.manifest.frames["rerank"], f" {query}\n<Document>: "
        before = (*frame.before, *bundle.tokenizer.ids(lead.rstrip()))
        return cls(before, endings=(frame.after,), answers=_firsts(bundle, "yes", "no"), lead=lead)

    def fold(self, state: RerankState, step: Step) -> tuple[RerankState, Sequence[None]]:
        return Rerank().fold(state, replace(step, heads={"logits": self.log_odds(step)[0]}))


def _chat(bundle: Bundle, wording: str, texts: Sequence[str]) -> tuple[Tokens, tuple[Tokens, ...]]:
    """Only the frame holds special tokens, so no text can pass for a turn of the chat."""
    frame, ids = bundle.manifest.frames["chat"], bundle.tokenizer.ids
    endings = tuple((*ids(wording.format(text.strip())), *frame.after) for text in texts)
    if (count := sum(map(len, endings))) > MAX_ASKED:
        raise InputError(
            f"As this model is asked them, these come to {count:,} tokens, and the limit is "
            f"{MAX_ASKED:,}. Send them in several requests."
        )
    return frame.before, endings


def _firsts(bundle: Bundle, *words: str) -> Tokens:
    return tuple(next(bundle.tokenizer.ids(word)) for word in words)
