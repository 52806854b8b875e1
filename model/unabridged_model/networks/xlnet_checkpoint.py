"""Our XLNet from the weights of a transformers one."""

from collections.abc import Mapping

import torch
from torch import Tensor
from transformers import XLNetConfig

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import Head
from unabridged_model.networks.heads import BeamHead, LabelHead, SpanHead, TaskHead, TokenHead
from unabridged_model.networks.xlnet import XLNet

Weights = Mapping[str, Tensor]


def load_xlnet(config: XLNetConfig, weights: Weights, window: int, memory: int) -> XLNet:
    if config.attn_type != "bi" or config.bi_data:
        raise ModelError(
            f"This XLNet has attn_type={config.attn_type!r} and bi_data={config.bi_data}, "
            'settings for language modelling. Set "attn_type": "bi" and "bi_data": false in its '
            "config.json if it was fine-tuned that way."
        )
    ours = {"embedding.weight": weights["transformer.word_embedding.weight"]}
    for number in range(config.n_layer):
        layer = _layer(_under(f"transformer.layer.{number}", weights))
        ours |= {f"layers.{number}.{name}": tensor for name, tensor in layer.items()}
    with torch.device("meta"):
        network = XLNet(config, window, memory)
    network.load_state_dict(ours, assign=True)
    return network


def load_head(config: XLNetConfig, weights: Weights, head: Head) -> TaskHead:
    network: TaskHead
    if head == "span":
        network, ours = SpanHead(config), _renamed(weights, logits="qa_outputs")
    elif head in ("tokens", "multi_label_tokens"):
        network, ours = TokenHead(config), _renamed(weights, logits="classifier")
    elif head == "beam":
        network = BeamHead(config)
        ours = _renamed(
            weights,
            start="start_logits.dense",
            end_token="end_logits.dense_0",
            end_norm="end_logits.LayerNorm",
            end="end_logits.dense_1",
            no_answer_inner="answer_class.dense_0",
            no_answer="answer_class.dense_1",
        )
        ours["end_token.weight"], ours["end_start.weight"] = ours["end_token.weight"].chunk(2, 1)
    else:
        network = LabelHead(config)
        ours = _renamed(weights, summary="sequence_summary.summary", logits="logits_proj")
    network.load_state_dict(ours)
    return network


def _layer(theirs: Weights) -> dict[str, Tensor]:
    def projection(name: str) -> Tensor:
        return theirs[f"rel_attn.{name}"].flatten(1).T  # from [width, heads, size]

    return {
        "attention.query.weight": projection("q").contiguous(),
        "attention.key_value.weight": torch.cat([projection("k"), projection("v")]),
        "attention.distance.weight": projection("r").contiguous(),
        "attention.output.weight": projection("o").T,
        "attention.content_bias": theirs["rel_attn.r_w_bias"],
        "attention.distance_bias": theirs["rel_attn.r_r_bias"],
        "attention.segment_bias": theirs["rel_attn.r_s_bias"],
        "attention.segment_keys": theirs["rel_attn.seg_embed"],
    } | _renamed(
        theirs,
        attention_norm="rel_attn.layer_norm",
        expand="ff.layer_1",
        contract="ff.layer_2",
        output_norm="ff.layer_norm",
    )


def _renamed(weights: Weights, **modules: str) -> dict[str, Tensor]:
    """The weights of some modules, each given as our name for it = theirs."""
    return {
        f"{ours}.{name}": tensor
        for ours, theirs in modules.items()
        for name, tensor in _under(theirs, weights).items()
    }


def _under(module: str, weights: Weights) -> dict[str, Tensor]:
    prefix = f"{module}."
    return {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}
