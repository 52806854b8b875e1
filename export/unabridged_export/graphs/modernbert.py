"""ModernBERT's layers, in the form that the engines fuse best."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unabridged_model.networks.heads import TaskHead
from unabridged_model.networks.modernbert import ModernBert, ModernBertLayer


class SplitLayer(nn.Module):
    """It has a product for each part of a fused one, so that no result is copied to be split.

    If `is_first_only`, it gives the state of a window's first token and of no other.
    """

    def __init__(self, layer: ModernBertLayer, is_first_only: bool) -> None:
        super().__init__()
        self.kind, self.is_first_only = layer.kind, is_first_only
        self.attention_norm, self.mlp_norm = layer.attention_norm, layer.mlp_norm
        self.query, self.key, self.value = _split(layer.attention.Wqkv, 3)
        self.output, self.head_size = layer.attention.Wo, layer.attention.head_dim
        self.expand, self.gate = _split(layer.mlp.Wi, 2)
        self.activation, self.contract = layer.mlp.act, layer.mlp.Wo

    def forward(
        self,
        hidden: Tensor,
        remembered: Tensor | None,
        query_angles: Tensor,
        key_angles: Tensor,
        mask: Tensor,
    ) -> tuple[Tensor, Tensor]:
        normed = self.attention_norm(hidden)
        key, value = self.key(normed), self.value(normed)
        context = torch.cat([key, value], -1)
        if remembered is not None:
            context = torch.cat([remembered, context], 1)
            key, value = context.chunk(2, -1)
        if self.is_first_only:
            hidden, normed, query_angles = hidden[:, :1], normed[:, :1], query_angles[:, :1]
            mask = mask[:, :, :1]
        attended = functional.scaled_dot_product_attention(
            _rotate(self._heads(self.query(normed)), query_angles),
            _rotate(self._heads(key), key_angles),
            self._heads(value),
            attn_mask=mask,
            scale=self.head_size**-0.5,
        )
        hidden = hidden + self.output(attended.transpose(1, 2).flatten(2))
        normed = self.mlp_norm(hidden)
        inner = self.activation(self.expand(normed)) * self.gate(normed)
        return hidden + self.contract(inner), context

    def _heads(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, (-1, self.head_size)).transpose(1, 2)


def _split(fused: nn.Linear, count: int) -> list[nn.Linear]:
    parts = [nn.Linear(fused.in_features, fused.out_features // count, False) for _ in range(count)]
    for name, weight in fused.named_parameters():
        for part, share in zip(parts, weight.chunk(count), strict=True):
            setattr(part, name, nn.Parameter(share.clone()))
    return parts


def _rotate(states: Tensor, angles: Tensor) -> Tensor:
    """[batch, heads, length, size]. Spelt just so, it becomes one kernel in OpenVINO."""
    cos, sin = angles.transpose(1, 2).chunk(2, -1)
    half = states.shape[-1] // 2
    return states * cos + torch.cat([states[..., half:] * -1.0, states[..., :half]], -1) * sin


def split_layers(network: ModernBert, head: TaskHead) -> None:
    is_first_only = head.wanted(torch.ones(1, 1, dtype=torch.int64)) is not None
    for number, layer in enumerate(network.layers):
        assert isinstance(layer, ModernBertLayer)
        is_last = number == len(network.layers) - 1
        network.layers[number] = SplitLayer(layer, is_first_only and is_last)
