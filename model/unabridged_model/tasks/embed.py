"""A vector for a document, or for each of its passages: the weighted mean of its windows'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.task import Step, Task, frame_after
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory, Pass
from unabridged_model.search.vectors import Vector, encode, unit
from unabridged_model.text.passages import Passage
from unabridged_model.text.windows import Window


@dataclass(frozen=True)
class EmbedState:
    weight: int = 0  # a window weighs as many tokens as it is the first to read
    total: tuple[float, ...] = ()

    def vector(self, manifest: Manifest) -> Vector:
        mean = np.array(self.total) / self.weight
        return (unit(mean) if manifest.is_normalised else mean).astype(np.float32)


@dataclass(frozen=True)
class Embed(Task[EmbedState, Passage]):
    """Its `question` is the model's prompt. Its parts are the passages, if it reads those apart."""

    types = EmbedState, Passage
    is_counted = pools = True

    prompt_name: str = ""

    def key(self) -> Sequence[object]:
        return "embed", self.question, self.unit, self.prompt_name

    def layout(self, manifest: Manifest) -> Layout:
        return Layout(manifest, self.question, forgets=self.unit is not None)

    def frame(self, bundle: Bundle, window: Window, memory: Memory = ()) -> Pass:
        """A text of one window is tokenised with its prompt, as sentence-transformers does it.

        That can change its first word: in byte-level BPE, a prompt's last space belongs to it.
        """
        manifest = bundle.manifest
        if manifest.is_causal:
            lead = manifest.prompts[self.prompt_name] if self.question else ""
            return frame_after(lead, bundle, self.layout(manifest), window, memory)
        apart = super().frame(bundle, window, memory)
        if not self.question or window.index or len(apart.ids) == manifest.window:
            return apart
        ids = bundle.tokenizer.ids(manifest.prompts[self.prompt_name] + window.text)
        joined = Layout(manifest, forgets=True).frame(np.fromiter(ids, np.int64))
        if (size := len(joined.ids)) > manifest.window:
            return apart
        first = min(manifest.prompt_lengths.get(self.prompt_name, 0), size - 1)
        return replace(joined, document=slice(first, size))

    def fold(self, state: EmbedState, step: Step) -> tuple[EmbedState, Sequence[Passage]]:
        window = step.window
        total = window.num_new * step.heads["vector"].astype(np.float64) + (state.total or 0.0)
        state = EmbedState(state.weight + window.num_new, tuple(total.tolist()))
        if window.next_start or not window.paragraph:
            return state, ()
        vector = encode(state.vector(step.layout.manifest))
        return EmbedState(), [Passage.of(window.paragraph, vector)]
