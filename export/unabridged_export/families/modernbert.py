"""ModernBERT, whose rotary positions let it use memory when that is asked for."""

from typing import Any

import numpy as np
import torch

from unabridged_export.families.encoder import EncoderFamily, Oracle, masks_of
from unabridged_export.graphs.modernbert import split_layers
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.heads import ModernBertHead, TaskHead
from unabridged_model.networks.modernbert import ModernBert
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.passes import Output, Pass
from unabridged_model.training.language import ModernBertLanguage
from unabridged_model.training.learners import Inputs, Learner, Outputs, SharingLearner


def _head(model: Any) -> TaskHead:
    return getattr(model, "vector_head", None) or ModernBertHead(model)


class ModernBertNetwork(SharingLearner):
    body: ModernBert

    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__(model, ModernBert(model.base_model, manifest.window, manifest.memory))
        self.head = _head(model)

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        mask = inputs["attention_mask"]
        hidden, memory = self.body(inputs["input_ids"], mask, inputs["document_mask"], past)
        return self.head(hidden, mask, inputs["document_mask"]), memory


class ModernBertOracle(Oracle):
    """Caches nothing: each pass reads all the windows so far, laid end to end under a block mask.

    Its memory is a table of those windows' tokens.
    """

    def read(self, window: Pass) -> Output:
        tokens = np.concatenate([*window.memory, self._describe(window)])
        if not window.memory:
            return Output(super().read(window).heads, (tokens,) if len(window.keep) else ())
        ids, numbers, positions, is_kept = torch.from_numpy(tokens).long().T
        starts = numbers[:, None] * self.layout.step  # of each query's window, in the document
        is_recent = (starts - self.layout.manifest.memory <= positions) & (positions < starts)
        is_visible = (numbers[:, None] == numbers) | (is_recent & (is_kept == 1))
        is_near = (positions[:, None] - positions).abs() <= self.model.config.sliding_window
        masks = {"full_attention": is_visible, "sliding_attention": is_visible & is_near}
        hidden = self.model.base_model(
            ids[None],
            position_ids=positions[None] + window.document.start,
            attention_mask={
                kind: torch.where(mask, 0.0, -torch.inf)[None, None] for kind, mask in masks.items()
            },
        ).last_hidden_state[:, -len(window.ids) :]
        heads = _head(self.model)(hidden, *masks_of(window))
        return Output({name: head[0].numpy() for name, head in heads.items()}, (tokens,))

    def _describe(self, window: Pass) -> Any:
        """For each token: its id, its window, its place in the document, and if memory keeps it."""
        number = window.memory[0][-1, 1] + 1 if window.memory else 0
        start = number * self.layout.step
        offsets = np.arange(len(window.ids)) - window.document.start
        # What comes before the document stands before the memory too.
        positions = start + offsets - (offsets < 0) * min(start, self.layout.manifest.memory)
        is_kept = (offsets >= 0) & (offsets < self.layout.step)
        return np.stack([window.ids, np.full_like(offsets, number), positions, is_kept], 1)


class ModernBertFamily(EncoderFamily):
    takes_memory = True
    language = ModernBertLanguage
    oracle = ModernBertOracle

    def network(self, model: Any, manifest: Manifest) -> Learner:
        return ModernBertNetwork(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        network = ModernBertNetwork(model, manifest)
        split_layers(network.body, network.head)
        return network
