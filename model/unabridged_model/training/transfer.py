"""A BERT-family encoder's weights and tokenizer, rearranged as an XLNet's.

All carries over but position, which XLNet takes from distances. Distillation then teaches it that.
"""

from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from torch import Tensor
from transformers import TokenizersBackend, XLNetConfig, XLNetLMHeadModel

NUM_AVERAGED_POSITIONS = 16
RIDGE = 0.01  # the exact shift can be thrice a state's size; distillation makes up what this leaves

# In each layer: query, key, value, output, its norm, both feed-forward products, their norm.
_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
BERT_PARTS = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    f"attention.output.LayerNorm {_FEED_FORWARD}"
)
DISTILBERT_PARTS = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 "
    "ffn.lin2 output_layer_norm"
)
MPNET_PARTS = (
    "attention.attn.q attention.attn.k attention.attn.v attention.attn.o attention.LayerNorm "
    f"{_FEED_FORWARD}"
)


@dataclass(frozen=True)
class Transfer:
    model: XLNetLMHeadModel
    shifts: Tensor  # [layers, width]: each layer's output, less the encoder's


@torch.no_grad()
def transfer(
    encoder: Any, parts: str, tokenizer: TokenizersBackend, num_positions: int
) -> Transfer:
    stack = encoder.encoder if hasattr(encoder, "encoder") else encoder.transformer
    layers = [[layer.get_submodule(name) for name in parts.split()] for layer in stack.layer]
    model: Any = XLNetLMHeadModel(_config(encoder.config, tokenizer, layers[0]))
    shifts = [_shift(value, output) for _, _, value, output, *_ in layers]
    shifts.append(torch.zeros_like(shifts[0]))

    table = model.transformer.word_embedding.weight
    table.copy_(_table(encoder, num_positions) + shifts[0])
    if tokenizer.mask_token_id is not None:
        model.transformer.mask_emb.copy_(table[tokenizer.mask_token_id])
    for number, (ours, theirs) in enumerate(zip(model.transformer.layer, layers, strict=True)):
        _copy_layer(ours, theirs, shifts[number], shifts[number + 1])
    return Transfer(model.eval(), torch.stack(shifts[1:]))


def xlnet_tokenizer(tokenizer: TokenizersBackend) -> TokenizersBackend:
    """The same vocabulary, under XLNet's template."""
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    sep, cls = tokenizer.sep_token, tokenizer.cls_token
    backend.post_processor = TemplateProcessing(
        single=f"$A:0 {sep}:0 {cls}:2",
        pair=f"$A:0 {sep}:0 $B:1 {sep}:1 {cls}:2",
        special_tokens=[(sep, tokenizer.sep_token_id), (cls, tokenizer.cls_token_id)],
    )
    return TokenizersBackend(
        tokenizer_object=backend,
        padding_side="left",
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        **tokenizer.special_tokens_map,
    )


def _config(config: Any, tokenizer: TokenizersBackend, layer: list[Any]) -> XLNetConfig:
    fields = {
        "vocab_size": config.vocab_size,
        "d_model": config.hidden_size,
        "n_layer": config.num_hidden_layers,
        "n_head": config.num_attention_heads,
        "d_inner": layer[5].out_features,
        "ff_activation": getattr(config, "hidden_act", None) or config.activation,
        "layer_norm_eps": layer[4].eps,
        "dropout": 0.0,  # on a CPU, drawing its masks costs as much as the products do
        "summary_type": "mean",
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    return XLNetConfig(**fields)


def _table(encoder: Any, num_positions: int) -> Tensor:
    """Each token's state before the first layer, averaged over positions."""
    ids = torch.arange(encoder.config.vocab_size)[:, None]
    positions = torch.linspace(2, num_positions - 1, NUM_AVERAGED_POSITIONS).long()
    states = sum(
        encoder.embeddings(input_ids=ids, position_ids=torch.full_like(ids, int(position)))[:, 0]
        for position in positions
    )
    project = getattr(encoder, "embeddings_project", torch.nn.Identity())
    table: Tensor = project(states / len(positions))
    return table


def _shift(value: Any, output: Any) -> Tensor:
    """What to add to a layer's input, in place of the value and output biases that XLNet lacks.

    It reaches the layer's norm twice, directly and through attention, whose weights sum to one.
    """
    reach = (torch.eye(len(output.weight)) + output.weight @ value.weight).double()
    wanted = output(value.bias).double()
    damping = RIDGE * torch.eye(len(reach))
    shift: Tensor = torch.linalg.solve(reach.T @ reach + damping, reach.T @ wanted)
    return shift.float()


def _copy_layer(ours: Any, theirs: list[Any], shift: Tensor, next_shift: Tensor) -> None:
    query, key, value, output, *rest = theirs
    attention, feed_forward = ours.rel_attn, ours.ff
    for weight, source in ((attention.q, query), (attention.k, key), (attention.v, value)):
        weight.copy_(source.weight.T.reshape(weight.shape))
    attention.o.copy_(output.weight.reshape(attention.o.shape))
    # The key's bias, and its shift, add the same to every key's score, which softmax ignores.
    for bias in (attention.r_w_bias, attention.r_r_bias, attention.r_s_bias):
        bias.copy_(query(-shift).reshape(bias.shape))
    attention.r.zero_()
    attention.seg_embed.zero_()
    modules = attention.layer_norm, feed_forward.layer_1, feed_forward.layer_2
    for module, source in zip((*modules, feed_forward.layer_norm), rest, strict=True):
        module.load_state_dict(source.state_dict())
    feed_forward.layer_norm.bias += next_shift
