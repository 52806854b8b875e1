"""ModernBERT's memory done the slow way, by transformers, to compare graphs with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from unabridged_export.checkpoint import Checkpoint
from unabridged_model.networks.modernbert_head import ModernBertHead
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Output, Pass


class ConcatenatingRunner:
    """Caches nothing: each pass reads all the windows so far, laid end to end under a block mask.

    Its memory is a table of those windows' tokens, so it must be fed back to this runner alone.
    """

    batch_tokens = 0

    def __init__(self, checkpoint: Checkpoint, layout: Layout) -> None:
        self._model: Any = checkpoint.model
        self._step, self._memory = layout.step, layout.manifest.memory

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return [self._run(each) for each in passes]

    @torch.inference_mode()
    def _run(self, window: Pass) -> Output:
        tokens = np.concatenate([*window.memory, self._describe(window)])
        ids, numbers, positions, is_kept = torch.from_numpy(tokens).long().T
        starts = numbers[:, None] * self._step  # where each query's window starts in the document
        is_remembered = (is_kept == 1) & (starts - self._memory <= positions) & (positions < starts)
        is_visible = (numbers[:, None] == numbers) | is_remembered
        is_near = (positions[:, None] - positions).abs() <= self._model.config.sliding_window
        masks = {"full_attention": is_visible, "sliding_attention": is_visible & is_near}
        hidden = self._model.base_model(
            ids[None],
            position_ids=positions[None] + window.document.start,
            attention_mask={
                kind: torch.where(mask, 0.0, -torch.inf)[None, None] for kind, mask in masks.items()
            },
        ).last_hidden_state[:, -len(window.ids) :]
        heads = ModernBertHead(self._model)(hidden, torch.ones(hidden.shape[:2]))
        return Output({name: head[0].numpy() for name, head in heads.items()}, (tokens,))

    def _describe(self, window: Pass) -> Any:
        """For each token: its id, its window, its place in the document, and if memory keeps it."""
        number = window.memory[0][-1, 1] + 1 if window.memory else 0
        start = number * self._step
        offsets = np.arange(len(window.ids)) - window.document.start
        # What comes before the document stands before the memory too.
        positions = start + offsets - (offsets < 0) * min(start, self._memory)
        is_kept = (offsets >= 0) & (offsets < self._step)
        return np.stack([window.ids, np.full_like(offsets, number), positions, is_kept], 1)
