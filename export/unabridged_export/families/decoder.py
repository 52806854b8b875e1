"""GPT and GPT-2: a token sees only those before it, so a window is judged at its last."""

from typing import Any

import torch

from unabridged_export.families.encoder import EncoderFamily, EncoderNetwork, Oracle
from unabridged_export.graphs.rewrites import with_plain_products
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.passes import Pass
from unabridged_model.training.learners import Inputs, Learner, Outputs


class DecoderNetwork(EncoderNetwork):
    stacks = ("h",)
    options = {"use_cache": False}  # noqa: RUF012


class DecoderClassifier(DecoderNetwork):
    """It finds padding by the mask too, since many decoders have no token for it."""

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        hidden = self.body(ids, attention_mask=mask, **self.options).last_hidden_state
        places = torch.arange(ids.shape[1], device=ids.device) * mask
        if (padding := getattr(self.model.config, "pad_token_id", None)) is not None:
            places = places * (ids != padding)  # as transformers, even if the template adds it
        last = take_rows(hidden, places.amax(1, keepdim=True))
        return {"logits": self.model.score(last[:, 0])}, ()


class DecoderOracle(Oracle):
    def call(self, window: Pass, **more: Any) -> Any:
        return self.model(torch.tensor(window.ids)[None], return_dict=True, **more)


class DecoderFamily(EncoderFamily):
    can_generate = True
    needs_special_tokens = False
    oracle = DecoderOracle

    def takes_segments(self, model: Any) -> bool:
        """It would look a segment's number up as a word, and add that word to every token."""
        return False

    def network(self, model: Any, manifest: Manifest) -> Learner:
        kind = DecoderClassifier if manifest.task == "classify" else DecoderNetwork
        return kind(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        return self.network(with_plain_products(model), manifest)
