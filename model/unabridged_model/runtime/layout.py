"""How a window sits among the special tokens and the question, and what it leaves in memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unabridged_model.bundle.manifest import Manifest, Slot
from unabridged_model.runtime.passes import Memory, Pass, memory_length
from unabridged_model.text.tokens import Ids, Piece
from unabridged_model.text.windows import Window, slide

# A decoder rests much of its attention on a text's first tokens, and fails once they are gone.
NUM_FIRST_TOKENS = 4

_BARE = Slot(part="question", segment=0), Slot(part="document", segment=0)


@dataclass(frozen=True)
class Layout:
    """The windows of one bundle for one question or hypothesis, or for none."""

    manifest: Manifest
    question: tuple[int, ...] = ()
    forgets: bool = False  # no window leaves memory, even if the model has it
    is_swapped: bool = False  # the question takes the document's place in the template
    is_bare: bool = False  # the question alone comes before the document, and nothing after it

    @property
    def memory(self) -> int:
        return 0 if self.forgets else self.manifest.memory

    @property
    def template(self) -> tuple[Slot, ...]:
        pair = _BARE if self.is_bare else self.manifest.pair_template
        return pair if pair and (self.question or self.is_bare) else self.manifest.template

    @cached_property
    def room(self) -> int:
        """Document tokens in a full window."""
        if self.manifest.is_causal:
            return self.manifest.window
        num_special = sum(isinstance(slot.part, int) for slot in self.template)
        return self.manifest.window - num_special - len(self.question)

    @property
    def step(self) -> int:
        return self.room - self.manifest.overlap

    @property
    def num_replay_windows(self) -> int:
        """How many earlier windows bear on memory: each layer reaches a little further."""
        return self.manifest.memory_layers * math.ceil(self.memory / self.step)

    @cached_property
    def num_pinned(self) -> int:
        """The tokens that never leave a decoder's memory: its prompt, and the document's first."""
        if not (self.manifest.is_causal and self.memory):
            return 0
        return int(self.frame(np.empty(0, np.int64)).document.start) + NUM_FIRST_TOKENS

    @property
    def stretch(self) -> int:
        """How many windows are judged as one: a decoder's last has all the others in view."""
        return 1 + self.memory // self.step if self.manifest.is_causal else 1

    def ends_stretch(self, window: Window) -> bool:
        return window.next_start is None or (window.index + 1) % self.stretch == 0

    def count_remembered(self, num_windows: int) -> int:
        """The tokens in memory after so many windows."""
        num_leading = max(self.num_pinned - NUM_FIRST_TOKENS, 0)
        most = self.num_pinned + self.memory
        return num_windows and min(num_leading + num_windows * self.step, most)

    def count_windows(self, num_tokens: int) -> int:
        return num_tokens and 1 + math.ceil(max(num_tokens - self.room, 0) / self.step)

    def windows(
        self, pieces: Iterable[Piece], first: int = 0, is_complete: bool = True
    ) -> Iterator[Window]:
        """From number `first` on. A decoder must know which is the last, and what comes next."""
        return slide(
            pieces,
            room=self.room,
            overlap=self.manifest.overlap,
            first=first,
            is_complete=is_complete,
            looks_ahead=self.manifest.is_causal,
        )

    def frame(self, tokens: Ids, memory: Memory = (), following: int = 0) -> Pass:
        """The pass that reads these document tokens after this memory."""
        parts: list[Ids | Sequence[int]] = []
        segments: list[int] = []
        start, num_remembered = 0, memory_length(memory)
        for slot in self.template:
            if slot.part == ("question" if self.is_swapped else "document"):
                if self.manifest.is_causal and num_remembered:  # which holds what comes before
                    parts, segments = [], []
                start = sum(map(len, parts))
                parts.append(tokens)
            else:
                parts.append([slot.part] if isinstance(slot.part, int) else self.question)
            segments.append(slot.segment)
        framed = Pass(
            ids=np.concatenate([np.asarray(part, np.int64) for part in parts]),
            segments=np.array(segments, np.int64).repeat([len(part) for part in parts]),
            document=slice(start, start + len(tokens)),
            memory=memory,
            keep=self._keep(num_remembered, start, len(tokens)),
        )
        if self.manifest.head != "language":
            return framed
        nexts = np.append(framed.ids[1 : framed.document.stop], following)
        return replace(framed, asked=np.column_stack([np.arange(len(nexts)), nexts]))

    def _keep(self, num_remembered: int, start: int, num_tokens: int) -> Ids:
        """Only a window's first `step` tokens enter memory; the next one reads the rest again."""
        if not self.memory or num_tokens < self.room:  # no window follows a short one
            return np.empty(0, np.int64)
        entering = np.arange(0 if self.manifest.is_causal else start, start + self.step)
        rows = np.concatenate([np.arange(num_remembered), num_remembered + entering])
        return np.concatenate([rows[: self.num_pinned], rows[self.num_pinned :][-self.memory :]])
