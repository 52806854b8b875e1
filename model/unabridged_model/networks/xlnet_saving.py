"""Our XLNet's weights under transformers' names and shapes: the inverse of `xlnet_checkpoint`."""

from torch import Tensor, nn

from unabridged_model.networks.heads import LabelHead, SpanHead, TokenHead
from unabridged_model.networks.xlnet import XLNet, XLNetLayer


def xlnet_weights(network: XLNet) -> dict[str, Tensor]:
    theirs: dict[str, Tensor] = {"transformer.word_embedding.weight": network.embedding.weight}
    for number, layer in enumerate(network):
        theirs |= {f"transformer.layer.{number}.{n}": w for n, w in _layer(layer).items()}
    return theirs


def head_weights(head: nn.Module) -> dict[str, Tensor]:
    if isinstance(head, SpanHead):
        return _named({"qa_outputs": head.logits})
    if isinstance(head, TokenHead):
        return _named({"classifier": head.logits})
    assert isinstance(head, LabelHead)  # the beam head is never trained
    return _named({"sequence_summary.summary": head.summary, "logits_proj": head.logits})


def _layer(layer: XLNetLayer) -> dict[str, Tensor]:
    attention = layer.attention
    key, value = attention.key_value.weight.chunk(2)
    projections = {
        "q": attention.query.weight.T,
        "k": key.T,
        "v": value.T,
        "r": attention.distance.weight.T,
        "o": attention.output.weight,
    }
    return {
        **{f"rel_attn.{n}": w.reshape(-1, *attention.head_shape) for n, w in projections.items()},
        "rel_attn.r_w_bias": attention.content_bias,
        "rel_attn.r_r_bias": attention.distance_bias,
        "rel_attn.r_s_bias": attention.segment_bias,
        "rel_attn.seg_embed": attention.segment_keys,
    } | _named(
        {
            "rel_attn.layer_norm": layer.attention_norm,
            "ff.layer_1": layer.expand,
            "ff.layer_2": layer.contract,
            "ff.layer_norm": layer.output_norm,
        }
    )


def _named(modules: dict[str, nn.Module]) -> dict[str, Tensor]:
    return {
        f"{prefix}.{name}": tensor
        for prefix, module in modules.items()
        for name, tensor in module.state_dict().items()
    }
