"""How well a document answers a query: as well as its best window does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.bundle.scores import PooledLogits
from unabridged_model.reading.task import Step, Task
from unabridged_model.runtime.layout import Layout
from unabridged_model.tasks.evidence import Excerpt


@dataclass(frozen=True)
class RerankState:
    best: Excerpt | None = None

    @property
    def logit(self) -> float:
        return self.best.votes.peak[0] if self.best else -float("inf")


@dataclass(frozen=True)
class Rerank(Task[RerankState, None]):
    types = RerankState, None
    pools = True

    def key(self) -> Sequence[object]:
        return "rerank", self.question

    def layout(self, manifest: Manifest) -> Layout:
        """The query comes first: between memory and the text, but for a decoder, which pins it."""
        return Layout(manifest, self.question, forgets=not manifest.is_causal, is_swapped=True)

    def fold(self, state: RerankState, step: Step) -> tuple[RerankState, Sequence[None]]:
        if step.heads["logits"][0] > state.logit:
            votes = PooledLogits().add(step.heads["logits"], step.window.num_new)
            state = RerankState(replace(Excerpt.of(step.window, votes), text=""))
        return state, ()
