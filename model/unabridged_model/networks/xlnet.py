"""XLNet's content stream, with memory as explicit inputs and outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import XLNetConfig
from transformers.activations import ACT2FN

from unabridged_model.networks.relative_attention import Relations, RelativeAttention, take_rows


@dataclass(frozen=True)
class Past:
    """The memory that a batch of windows is read after, and what to keep of it all."""

    layers: Sequence[Tensor]  # each [batch, memory, keys then values], padded on the left
    mask: Tensor  # [batch, memory], 0 for padding
    keep: Tensor  # [batch, kept], the rows of memory-then-window that make the next memory


class XLNetLayer(nn.Module):
    distances: Tensor | None

    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        self.attention = RelativeAttention(config)
        self.attention_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)
        self.expand = nn.Linear(config.d_model, config.d_inner)
        self.activation = ACT2FN[config.ff_activation]
        self.contract = nn.Linear(config.d_inner, config.d_model)
        self.output_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("distances", None, persistent=False)  # set by XLNet.freeze

    def forward(
        self, hidden: Tensor, context: Tensor, sinusoids: Tensor, relations: Relations
    ) -> Tensor:
        distances = self.distances
        if distances is None:
            distances = self.attention.distance_keys(self.dropout(sinusoids))
        attended = self.attention(hidden, context, distances, relations)
        hidden = self.attention_norm(hidden + self.dropout(attended))
        inner = self.dropout(self.activation(self.expand(hidden)))
        output: Tensor = self.output_norm(hidden + self.dropout(self.contract(inner)))
        return output


class XLNet(nn.Module):
    """Reads windows of up to `window` tokens, padded on the right, after up to `memory` more."""

    sinusoids: Tensor

    def __init__(self, config: XLNetConfig, window: int, memory: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.vocab_size, config.d_model)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(XLNetLayer(config) for _ in range(config.n_layer))
        self.reach = memory + window - 1  # how far before its query a key can be
        distances = torch.arange(self.reach, -window - 1, -1, device="cpu")
        self.register_buffer("sinusoids", _sinusoids(distances, config), persistent=False)

    def __iter__(self) -> Iterator[XLNetLayer]:
        return (layer for layer in self.layers if isinstance(layer, XLNetLayer))

    @torch.no_grad()
    def freeze(self) -> None:
        """Project the distances once and for all. The weights must not change after this."""
        for layer in self:
            layer.distances = layer.attention.distance_keys(self.sinusoids).contiguous()

    def forward(
        self,
        ids: Tensor,
        mask: Tensor,
        segments: Tensor,
        past: Past | None = None,
        wanted: Tensor | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """The last layer's states and the next memory, from three tensors of [batch, length].

        Given `wanted` [batch, positions], the last layer computes those positions alone.
        """
        start = 0  # of the window among the keys
        if past is not None:
            start = past.mask.shape[1]
            mask = torch.cat([past.mask, mask], 1)
            segments = torch.cat([torch.zeros_like(past.mask), segments], 1)
        everywhere = torch.arange(ids.shape[1], device=ids.device)[None]
        relations = Relations.of(segments, mask, start + everywhere, self.reach)

        hidden = self.dropout(self.embedding(ids))
        memory: list[Tensor] = []
        for layer in self:
            context = layer.attention.key_value(hidden)
            if past is not None:
                context = torch.cat([past.layers[len(memory)], context], 1)
                memory.append(take_rows(context, past.keep))
            if wanted is not None and layer is self.layers[-1]:
                hidden = take_rows(hidden, wanted)
                relations = Relations.of(segments, mask, start + wanted, self.reach)
            hidden = layer(hidden, context, self.sinusoids, relations)
        return self.dropout(hidden), memory


def _sinusoids(distances: Tensor, config: XLNetConfig) -> Tensor:
    if config.clamp_len > 0:
        distances = distances.clamp(-config.clamp_len, config.clamp_len)
    steps = torch.arange(0, config.d_model, 2, device=distances.device).float()
    angles = distances[:, None].float() * (1 / torch.pow(10000, steps / config.d_model))
    return torch.cat([angles.sin(), angles.cos()], -1)
