"""The seam between the reading step and a task: what to make of the network's output."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from unabridged_client.errors import InputError
from unabridged_client.text.checks import check_text
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Heads, Memory, Pass
from unabridged_model.search.ranking import Selection
from unabridged_model.text.tokens import Mark
from unabridged_model.text.windows import Window

MAX_QUESTION_TOKENS = 256

State = TypeVar("State")
Part = TypeVar("Part")


@dataclass(frozen=True)
class Step:
    """One window, how it was framed, and what the network made of it."""

    layout: Layout
    window: Window
    framed: Pass
    heads: Heads


@dataclass(frozen=True)
class Doubt(Generic[State]):
    """What must be read again after a draft, and the state to fold it into."""

    state: State
    starts: dict[int, Mark] | None = None  # by window number, in order; None for every window


@dataclass(frozen=True)
class Task(ABC, Generic[State, Part]):
    """Everything, besides the model and the text, that a reading depends on.

    A state is of bounded size. What grows with the document is given out as parts. Both are
    frozen dataclasses, and are stored as JSON.
    """

    types: ClassVar[tuple[Any, Any]]  # of the state, whose defaults come first, and of a part
    is_counted: ClassVar[bool] = False  # whether its readings count toward a tenant's quota
    pools: ClassVar[bool] = False  # whether it judges each window, or each stretch, as a whole

    question: tuple[int, ...] = ()  # or a hypothesis: tokens that every window holds
    unit: Literal["paragraph", "passage"] | None = None  # each is read apart from the others
    selection: Selection | None = None  # read only the windows that match best
    # If set, the draft reads first, and `doubt` names the calls that are closer than this.
    margin: float | None = field(default=None, kw_only=True)

    @abstractmethod
    def key(self) -> Sequence[object]:
        """Names the task's stored readings. A new option adds to it only when it is used."""

    def layout(self, manifest: Manifest) -> Layout:
        return Layout(manifest, self.question)

    def frame(self, bundle: Bundle, window: Window, memory: Memory = ()) -> Pass:
        framed = self.layout(bundle.manifest).frame(window.ids, memory, window.following)
        return replace(framed, is_draft=self.drafts(window))

    def drafts(self, window: Window) -> bool:
        return self.margin is not None

    def start(self) -> State:
        first: State = self.types[0]()
        return first

    @abstractmethod
    def fold(self, state: State, step: Step) -> tuple[State, Sequence[Part]]:
        """The state after one more window, and the parts that it completes."""

    def doubt(self, state: State) -> Doubt[State] | None:
        """What could change the result, once the draft has read every window."""
        return None

    def finish(self, state: State) -> Sequence[Part]:
        """The parts that were held back in case another window came."""
        return ()


AnyTask = Task[Any, Any]


def frame_after(lead: str, bundle: Bundle, layout: Layout, window: Window, memory: Memory) -> Pass:
    """A decoder's pass. The layout's question ends with `lead`, less its last white space.

    In the first pass that is tokenised with the text: in byte-level BPE, a space starts a word.
    """
    if not lead or window.index:
        return layout.frame(window.ids, memory)
    ids = bundle.tokenizer.ids
    joined = list(ids(lead + window.text))
    start = max(len(joined) - len(list(ids(window.text))), 0)
    before = layout.question[: -len(list(ids(lead.rstrip())))]
    tokens = np.array(joined[start:][: len(window.ids)], np.int64)
    return replace(layout, question=(*before, *joined[:start])).frame(tokens, memory)


def tokenise_question(
    bundle: Bundle, text: str, name: str = "question", max_tokens: int = MAX_QUESTION_TOKENS
) -> tuple[int, ...]:
    """The tokens of a question or hypothesis, which must leave room for the document."""
    check_text(text, name)
    manifest = bundle.manifest
    if manifest.is_causal:  # its positions and its memory are made for no more
        max_tokens = min(max_tokens, MAX_QUESTION_TOKENS)
    ids = tuple(islice(bundle.tokenizer.ids(text.strip()), max_tokens + 1))
    if not ids:
        raise InputError(f"The {name} holds nothing that this model can read.")
    if len(ids) > max_tokens:
        raise InputError(f"The {name} is longer than the limit of {max_tokens} tokens. Shorten it.")
    if (step := Layout(manifest, ids).step) < 1:
        raise InputError(
            f"The {name} has {len(ids)} tokens, but a window of {manifest.window} with an overlap "
            f"of {manifest.overlap} leaves a limit of {len(ids) + step - 1}. Shorten it, or export "
            "the model with a larger window or a smaller overlap."
        )
    return ids
