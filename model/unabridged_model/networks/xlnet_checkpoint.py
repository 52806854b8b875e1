"""Our XLNet from the weights of a transformers one, and back again."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from transformers import XLNetConfig

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import Head
from unabridged_model.networks.heads import BeamHead, LabelHead, SpanHead, TaskHead, TokenHead
from unabridged_model.networks.xlnet import XLNet, XLNetLayer

Weights = Mapping[str, Tensor]

# Our names and theirs, for the weights and modules that have the same shape on both sides.
_LAYER = {
    "attention.content_bias": "rel_attn.r_w_bias",
    "attention.distance_bias": "rel_attn.r_r_bias",
    "attention.segment_bias": "rel_attn.r_s_bias",
    "attention.segment_keys": "rel_attn.seg_embed",
    "attention_norm": "rel_attn.layer_norm",
    "expand": "ff.layer_1",
    "contract": "ff.layer_2",
    "output_norm": "ff.layer_norm",
}
_HEADS: dict[type[TaskHead], dict[str, str]] = {
    LabelHead: {"summary": "sequence_summary.summary", "logits": "logits_proj"},
    SpanHead: {"logits": "qa_outputs"},
    TokenHead: {"logits": "classifier"},
    BeamHead: {
        "start": "start_logits.dense",
        "end_token": "end_logits.dense_0",
        "end_norm": "end_logits.LayerNorm",
        "end": "end_logits.dense_1",
        "no_answer_inner": "answer_class.dense_0",
        "no_answer": "answer_class.dense_1",
    },
}


def load_xlnet(config: XLNetConfig, weights: Weights, window: int, memory: int) -> XLNet:
    if config.attn_type != "bi" or config.bi_data:
        raise ModelError(
            f"This XLNet has attn_type={config.attn_type!r} and bi_data={config.bi_data}, "
            'settings for language modelling. Set "attn_type": "bi" and "bi_data": false in its '
            "config.json if it was fine-tuned that way."
        )
    ours = {"embedding.weight": weights["transformer.word_embedding.weight"]}
    for number in range(config.n_layer):
        layer = _our_layer(weights, f"transformer.layer.{number}")
        ours |= {f"layers.{number}.{name}": tensor for name, tensor in layer.items()}
    with torch.device("meta"):
        network = XLNet(config, window, memory)
    network.load_state_dict(ours, assign=True)
    return network


def load_head(config: XLNetConfig, weights: Weights, head: Head) -> TaskHead:
    kinds: dict[Head, Callable[[XLNetConfig], TaskHead]] = {
        "span": SpanHead,
        "beam": BeamHead,
        "tokens": TokenHead,
        "multi_label_tokens": TokenHead,
    }
    network = kinds.get(head, LabelHead)(config)
    ours = _renamed(weights, {theirs: name for name, theirs in _HEADS[type(network)].items()})
    if head == "beam":
        ours["end_token.weight"], ours["end_start.weight"] = ours["end_token.weight"].chunk(2, 1)
    network.load_state_dict(ours)
    return network


def xlnet_weights(network: XLNet) -> dict[str, Tensor]:
    theirs: dict[str, Tensor] = {"transformer.word_embedding.weight": network.embedding.weight}
    for number, layer in enumerate(network):
        theirs |= {f"transformer.layer.{number}.{n}": w for n, w in _their_layer(layer).items()}
    return theirs


def head_weights(head: TaskHead) -> dict[str, Tensor]:
    assert not isinstance(head, BeamHead)  # it is never trained
    return _renamed(head.state_dict(), _HEADS[type(head)])


def _our_layer(weights: Weights, layer: str) -> dict[str, Tensor]:
    def projection(name: str) -> Tensor:
        return weights[f"{layer}.rel_attn.{name}"].flatten(1).T  # from [width, heads, size]

    return {
        "attention.query.weight": projection("q").contiguous(),
        "attention.key_value.weight": torch.cat([projection("k"), projection("v")]),
        "attention.distance.weight": projection("r").contiguous(),
        "attention.output.weight": projection("o").T,
    } | _renamed(weights, {f"{layer}.{theirs}": ours for ours, theirs in _LAYER.items()})


def _their_layer(layer: XLNetLayer) -> dict[str, Tensor]:
    attention = layer.attention
    key, value = attention.key_value.weight.chunk(2)
    projections = {
        "rel_attn.q": attention.query.weight.T,
        "rel_attn.k": key.T,
        "rel_attn.v": value.T,
        "rel_attn.r": attention.distance.weight.T,
        "rel_attn.o": attention.output.weight,
    }
    by_head = {name: w.reshape(-1, *attention.head_shape) for name, w in projections.items()}
    return by_head | _renamed(layer.state_dict(), _LAYER)


def _renamed(weights: Weights, names: Mapping[str, str]) -> dict[str, Tensor]:
    """The weights that have an old name, or lie in a module that has one, under the new."""
    return {
        new + name.removeprefix(old): tensor
        for old, new in names.items()
        for name, tensor in weights.items()
        if name == old or name.startswith(f"{old}.")
    }
