"""GPT and GPT-2: a token sees only those before it, so a window is judged at its last."""

from typing import Any, ClassVar

import torch
from torch import Tensor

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
    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        hidden = self.body(ids, attention_mask=mask, **self.options).last_hidden_state
        return {"logits": self.model.score(last_states(self.model, hidden, inputs))}, ()


def last_states(model: Any, hidden: Tensor, inputs: Inputs) -> Tensor:
    """[batch, width]. Padding is found by the mask too, as many decoders have no token for it."""
    ids = inputs["input_ids"]
    places = torch.arange(ids.shape[1], device=ids.device) * inputs["attention_mask"]
    if (padding := getattr(model.config, "pad_token_id", None)) is not None:
        places = places * (ids != padding)  # as transformers, even if the template adds it
    return take_rows(hidden, places.amax(1, keepdim=True))[:, 0]


class DecoderOracle(Oracle):
    def call(self, window: Pass, **more: Any) -> Any:
        return self.model(torch.tensor(window.ids)[None], return_dict=True, **more)


class DecoderFamily(EncoderFamily):
    can_generate = True
    needs_special_tokens = False
    oracle: ClassVar[type[Oracle]] = DecoderOracle

    def takes_segments(self, model: Any) -> bool:
        """It would look a segment's number up as a word, and add that word to every token."""
        return False

    def network(self, model: Any, manifest: Manifest) -> Learner:
        kind = DecoderClassifier if manifest.task == "classify" else DecoderNetwork
        return kind(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        return self.network(with_plain_products(model), manifest)
