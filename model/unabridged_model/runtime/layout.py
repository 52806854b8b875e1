"""How a window sits among the special tokens and the question, and what it leaves in memory."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unabridged_model.bundle.manifest import Manifest, Slot
from unabridged_model.runtime.passes import Memory, Pass, memory_length
from unabridged_model.text.tokens import Ids


@dataclass(frozen=True)
class Layout:
    """The windows of one bundle for one question or hypothesis, or for none."""

    manifest: Manifest
    question: tuple[int, ...] = ()
    forgets: bool = False  # no window leaves memory, even if the model has it
    is_swapped: bool = False  # the question takes the document's place in the template

    @property
    def memory(self) -> int:
        return 0 if self.forgets else self.manifest.memory

    @property
    def template(self) -> tuple[Slot, ...]:
        pair = self.manifest.pair_template
        return pair if pair and self.question else self.manifest.template

    @cached_property
    def room(self) -> int:
        """Document tokens in a full window."""
        num_special = sum(isinstance(slot.part, int) for slot in self.template)
        return self.manifest.window - num_special - len(self.question)

    @property
    def step(self) -> int:
        return self.room - self.manifest.overlap

    @property
    def num_replay_windows(self) -> int:
        """How many earlier windows bear on memory: each layer reaches a little further."""
        return self.manifest.memory_layers * math.ceil(self.memory / self.step)

    def count_windows(self, num_tokens: int) -> int:
        return num_tokens and 1 + math.ceil(max(num_tokens - self.room, 0) / self.step)

    def frame(self, tokens: Ids, memory: Memory = ()) -> Pass:
        """The pass that reads these document tokens after this memory."""
        ids: list[int] = []
        segments: list[int] = []
        start = 0
        for slot in self.template:
            if slot.part == ("question" if self.is_swapped else "document"):
                start = len(ids)
                ids += tokens.tolist()
            else:
                ids += [slot.part] if isinstance(slot.part, int) else self.question
            segments += [slot.segment] * (len(ids) - len(segments))
        return Pass(
            ids=np.array(ids, np.int64),
            segments=np.array(segments, np.int64),
            document=slice(start, start + len(tokens)),
            memory=memory,
            keep=self._keep(memory_length(memory), start, len(tokens)),
        )

    def _keep(self, num_remembered: int, start: int, num_tokens: int) -> Ids:
        """Only a window's first `step` tokens enter memory; the next one reads the rest again."""
        if not self.memory or num_tokens < self.room:  # no window follows a short one
            return np.empty(0, np.int64)
        entering = num_remembered + start + np.arange(self.step)
        return np.concatenate([np.arange(num_remembered), entering])[-self.memory :]
