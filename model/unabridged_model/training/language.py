"""Objectives for unlabelled text: predicting tokens, in a random order or all at once."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForMaskedLM, XLNetLMHeadModel

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.modernbert import ModernBert
from unabridged_model.networks.mpnet_streams import mpnet_streams
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.networks.xlnet import Past
from unabridged_model.networks.xlnet_streams import XLNetStreams
from unabridged_model.runtime.passes import Pass
from unabridged_model.training.learners import SharingLearner, XLNetLearner
from unabridged_model.training.objective import WindowObjective
from unabridged_model.training.walk import Batch

TARGET_SHARE = 0.15

Prediction = tuple[Tensor, Sequence[Tensor]]  # logits [batch, targets, vocabulary], next memory


@dataclass(frozen=True)
class Targets:
    turns: Tensor  # [batch, length]: when each token is predicted, from 1; 0 if it is given
    positions: Tensor  # [batch, targets]; one whose turn is 0 is padding


class XLNetLanguage(XLNetLearner):
    kind, span = XLNetLMHeadModel, 5  # its class in transformers, and the longest run of targets

    def __init__(self, model: Any, manifest: Manifest, tokenizer: Any, content: Any = None) -> None:
        """Given `content`, a network that something else trains, the streams run through that."""
        super().__init__(model, manifest)
        self.streams = XLNetStreams(
            self.body if content is None else content,
            model.transformer.mask_emb.data,
            model.lm_loss.bias.data,
        )

    def forward(self, batch: Batch, targets: Targets, past: Past | None) -> Prediction:
        inputs = (batch.inputs[name] for name in ("input_ids", "attention_mask", "token_type_ids"))
        states, memory = self.streams(*inputs, targets.turns, targets.positions, past)
        return self.streams.logits(states), memory

    def their_weights(self) -> dict[str, Tensor]:
        streams = self.streams
        own = {"transformer.mask_emb": streams.mask_embedding, "lm_loss.bias": streams.bias}
        return super().their_weights() | own


class MPNetLanguage(SharingLearner):
    kind, span = AutoModelForMaskedLM, 1

    def __init__(self, model: Any, manifest: Manifest, tokenizer: Any) -> None:
        super().__init__(model, model.base_model)
        self._mask_id = _mask_id(tokenizer, manifest)

    def forward(self, batch: Batch, targets: Targets, past: Past | None) -> Prediction:
        ids, mask = batch.inputs["input_ids"], batch.inputs["attention_mask"]
        states = mpnet_streams(
            self.body, ids, mask, targets.turns, targets.positions, self._mask_id
        )
        return self.model.lm_head(states), ()


class ModernBertLanguage(SharingLearner):
    kind, span = AutoModelForMaskedLM, 1

    def __init__(self, model: Any, manifest: Manifest, tokenizer: Any) -> None:
        super().__init__(model, ModernBert(model.base_model, manifest.window, manifest.memory))
        self._mask_id = _mask_id(tokenizer, manifest)

    def forward(self, batch: Batch, targets: Targets, past: Past | None) -> Prediction:
        inputs = batch.inputs
        ids = inputs["input_ids"].masked_fill(targets.turns > 0, self._mask_id)
        hidden, memory = self.body(ids, inputs["attention_mask"], inputs["document_mask"], past)
        return self.model.decoder(self.model.head(take_rows(hidden, targets.positions))), memory


def _mask_id(tokenizer: Any, manifest: Manifest) -> int:
    if tokenizer.mask_token_id is None:
        raise ModelError(f"The tokenizer of {manifest.source} has no mask token.")
    return int(tokenizer.mask_token_id)


@dataclass
class Language(WindowObjective):
    """Cross-entropy, in nats a target token."""

    title = "Pretraining"
    span: int = 1

    def losses(self, batch: Batch, past: Past | None) -> tuple[Tensor, Sequence[Tensor]]:
        # Held-out windows always have the same targets, so that their losses can be compared.
        salt = int(torch.randint(1, 2**31, ())) if self.learner.training else 0
        targets = draw_targets(batch, self.span, salt)
        logits, memory = self.learner(batch, targets, past)
        right = batch.inputs["input_ids"].gather(1, targets.positions)
        losses = functional.cross_entropy(
            logits.flatten(0, 1).float(), right.flatten(), reduction="none"
        )
        is_target = targets.turns.gather(1, targets.positions) > 0
        return (losses.view_as(right) * is_target).sum(1) / is_target.sum(1), memory


def draw_targets(batch: Batch, span: int, salt: int) -> Targets:
    """Document tokens to predict, and their order. A window's own ids and `salt` decide them."""
    orders = [_order(each, span, salt) for each in batch.passes]
    turns = np.zeros(batch.inputs["input_ids"].shape, np.int64)
    positions = np.zeros((len(orders), max(map(len, orders))), np.int64)
    for row, (order, framed) in enumerate(zip(orders, batch.passes, strict=True)):
        turns[row, order] = 1 + np.arange(len(order))
        positions[row] = len(framed.ids) - 1  # a special token, so never a target
        positions[row, : len(order)] = order
    device = batch.inputs["input_ids"].device
    return Targets(torch.tensor(turns, device=device), torch.tensor(positions, device=device))


def _order(framed: Pass, span: int, salt: int) -> list[int]:
    rng = np.random.default_rng([salt, zlib.crc32(framed.ids.tobytes())])
    start, stop = framed.document.start, framed.document.stop
    count = max(1, round(TARGET_SHARE * (stop - start)))
    chosen: dict[int, None] = {}
    while len(chosen) < count:
        first = int(rng.integers(start, stop))
        chosen |= dict.fromkeys(range(first, min(stop, first + int(rng.integers(span)) + 1)))
    return [int(position) for position in rng.permutation(list(chosen)[:count])]
