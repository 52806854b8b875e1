"""BART, an encoder-decoder: the usual model for zero-shot labels."""

from typing import Any

import torch

from unabridged_export.families.encoder import EncoderFamily, EncoderNetwork
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.networks.xlnet import Past
from unabridged_model.training.learners import Inputs, Learner, Outputs


class BartNetwork(EncoderNetwork):
    options = {"use_cache": False}  # noqa: RUF012


class BartClassifier(BartNetwork):
    """It finds a window's last token by the mask. Transformers' search for it cannot be traced."""

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        start = torch.full_like(ids[:, :1], self.model.config.decoder_start_token_id)
        shifted = torch.cat([start, ids[:, :-1]], 1)
        hidden = self.body(ids, mask, shifted, **self.options).last_hidden_state
        last = take_rows(hidden, mask.sum(1, keepdim=True) - 1)
        return {"logits": self.model.classification_head(last[:, 0])}, ()


class BartFamily(EncoderFamily):
    can_generate = True

    def network(self, model: Any, manifest: Manifest) -> Learner:
        return (BartClassifier if manifest.task == "classify" else BartNetwork)(model, manifest)
