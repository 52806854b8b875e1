"""Llama, Mistral, Qwen2 and Qwen3: decoders whose keys and values are memory without training."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from unabridged_export.families.decoder import DecoderFamily, last_states
from unabridged_export.families.encoder import EncoderFamily, Oracle, heads_of, masks_of
from unabridged_export.graphs.repeats import Repeat
from unabridged_model.bundle.manifest import Head, Manifest
from unabridged_model.networks.llama import Llama
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.passes import Output, Pass, memory_length
from unabridged_model.training.learners import Heads, Inputs, Learner, Outputs, SharingLearner

_SPARE_POSITIONS = 2048  # for a prompt before the document, and the longest question after it


class LlamaNetwork(SharingLearner):
    body: Llama

    def __init__(self, model: Any, manifest: Manifest) -> None:
        num_positions = manifest.memory + manifest.window + _SPARE_POSITIONS
        super().__init__(model, Llama(model.base_model, num_positions))
        self._task = manifest.task

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        hidden, memory = self.body(ids, mask, inputs["token_type_ids"], past)
        return self._heads(hidden, inputs), memory

    def _heads(self, hidden: Tensor, inputs: Inputs) -> Heads:
        model = self.model
        if hasattr(model, "vector_head"):
            heads: Heads = model.vector_head(
                hidden, inputs["attention_mask"], inputs["document_mask"]
            )
            return heads
        if self._task == "classify":
            return {"logits": model.score(last_states(model, hidden, inputs))}
        if self._task == "tag":
            return {"token_logits": model.score(hidden)}
        logits = model.lm_head(take_rows(hidden, inputs["asked_places"]))
        return {
            "log_chances": logits.log_softmax(-1).gather(2, inputs["asked_ids"][..., None])[..., 0]
        }


class LlamaOracle(Oracle):
    """Its memory is transformers' own cache, whose keys are turned as their positions change."""

    def read(self, window: Pass) -> Output:
        cache = transformers.DynamicCache()
        for number, layer in enumerate(window.memory):
            keys, values = torch.from_numpy(layer).permute(1, 2, 0, 3)[:, None]
            cache.update(keys, values, number)
        outputs = self.model(torch.tensor(window.ids)[None], past_key_values=cache, use_cache=True)
        if len(window.asked):
            chances = outputs.logits[0].log_softmax(-1)[tuple(window.asked.T)]
            heads = {"log_chances": chances[None]}
        else:
            heads = heads_of(self.model, outputs, *masks_of(window))
        memory = tuple(self._kept(layer, window) for layer in cache.layers if len(window.keep))
        return Output({name: head[0].numpy() for name, head in heads.items()}, memory)

    def _kept(self, layer: Any, window: Pass) -> Any:
        """[tokens, keys or values, heads, size]"""
        assert layer.keys.shape[2] == memory_length(window.memory) + len(window.ids)
        keys, values = layer.keys[0][:, window.keep], layer.values[0][:, window.keep]
        shifts = torch.tensor(np.arange(len(window.keep)) - window.keep)
        turns = torch.exp(1j * shifts[:, None] * self.model.base_model.rotary_emb.inv_freq)
        turned = torch.complex(*keys.chunk(2, -1)) * turns
        keys = torch.cat([turned.real, turned.imag], -1)
        return torch.stack([keys, values]).permute(2, 0, 1, 3).numpy()


class LlamaFamily(DecoderFamily):
    is_causal = True
    takes_memory = True
    default_memory = 2048
    oracle: ClassVar[type[Oracle]] = LlamaOracle
    classes: ClassVar[Mapping[Head, Any]] = {
        **{head: kind for head, kind in EncoderFamily.classes.items() if head != "span"},
        "language": transformers.AutoModelForCausalLM,
    }

    def memory_width(self, config: Any) -> int:
        size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        return int(2 * config.num_key_value_heads * size)

    def network(self, model: Any, manifest: Manifest) -> Learner:
        return LlamaNetwork(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        network, width = LlamaNetwork(model, manifest), self.memory_width(model.config)
        network.body.layers = nn.ModuleList(Repeat(each, width) for each in network.body.layers)
        return network
