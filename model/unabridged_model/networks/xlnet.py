"""XLNet's content stream, with memory as explicit inputs and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import XLNetConfig
from transformers.activations import get_activation

from unabridged_model.networks.relative_attention import (
    NUM_BLOCKS,
    NUM_SEGMENTS,
    EveryToken,
    Queries,
    RelativeAttention,
    SomeTokens,
    tag_keys,
    take_rows,
)


@dataclass(frozen=True)
class Past:
    """The memory that a batch of windows is read after, and what to keep of it all."""

    layers: Sequence[Tensor]  # each [batch, memory, keys then values], padded on the left
    mask: Tensor  # [batch, memory], 0 for padding
    keep: Tensor  # [batch, kept], the rows of memory-then-window that make the next memory


class Layer(nn.Module):
    distances: Tensor | None

    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        self.attention = RelativeAttention(config)
        self.attention_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)
        self.expand = nn.Linear(config.d_model, config.d_inner)
        self.activation = get_activation(config.ff_activation)
        self.contract = nn.Linear(config.d_inner, config.d_model)
        self.output_norm = nn.LayerNorm(config.d_model, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("distances", None, persistent=False)  # set by XLNet.freeze

    def forward(
        self, hidden: Tensor, queries: Queries, context: Tensor, key_tags: Tensor, sinusoids: Tensor
    ) -> Tensor:
        distances = self.distances
        if distances is None:
            distances = self.attention.distance_keys(self.dropout(sinusoids))
        hidden = queries.select(hidden)
        attended = self.attention(hidden, queries, context, key_tags, distances)
        hidden = self.attention_norm(hidden + self.dropout(attended))
        inner = self.dropout(self.activation(self.expand(hidden)))
        output: Tensor = self.output_norm(hidden + self.dropout(self.contract(inner)))
        return output


class XLNet(nn.Module):
    """Reads windows of up to `window` tokens, padded on the right, after up to `memory` more."""

    sinusoids: Tensor

    def __init__(self, config: XLNetConfig, window: int, memory: int) -> None:
        super().__init__()
        self.heads = config.n_head
        self.embedding = nn.Embedding(config.vocab_size, config.d_model)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.n_layer))
        longest = _whole_blocks(window)
        self.reach = memory + longest  # how far before its query a key can be, and one more
        distances = torch.arange(self.reach, -longest - 1, -1, device="cpu")
        self.register_buffer("sinusoids", _sinusoids(distances, config), persistent=False)

    @torch.no_grad()
    def freeze(self) -> None:
        """Project the distances once and for all. The weights must not change after this."""
        for layer in self._layers():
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
        length = ids.shape[1]
        padding = (0, _whole_blocks(length) - length)
        ids, mask, segments = (functional.pad(each, padding) for each in (ids, mask, segments))
        kinds = torch.arange(NUM_SEGMENTS, device=ids.device)
        other_segments = (segments[..., None] != kinds).float()
        num_remembered = 0
        if past is not None:
            num_remembered = past.mask.shape[1]
            mask = torch.cat([past.mask, mask], 1)
            segments = torch.cat([torch.zeros_like(past.mask), segments], 1)
        key_tags = tag_keys(segments, mask != 0, self.heads)

        queries: Queries = EveryToken.of(other_segments, num_remembered, self.reach)
        hidden = self.dropout(self.embedding(ids))
        memory = []
        for number, layer in enumerate(self._layers()):
            context = layer.attention.key_value(hidden)
            if past is not None:
                context = torch.cat([past.layers[number], context], 1)
                memory.append(take_rows(context, past.keep).detach())
            if wanted is not None and number == len(self.layers) - 1:
                queries = SomeTokens.of(other_segments, num_remembered, self.reach, wanted)
            hidden = layer(hidden, queries, context, key_tags, self.sinusoids)
        return self.dropout(hidden if wanted is not None else hidden[:, :length]), memory

    def _layers(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]


def _whole_blocks(length: int) -> int:
    return (length + NUM_BLOCKS - 1) // NUM_BLOCKS * NUM_BLOCKS


def _sinusoids(distances: Tensor, config: XLNetConfig) -> Tensor:
    if config.clamp_len > 0:
        distances = distances.clamp(-config.clamp_len, config.clamp_len)
    steps = torch.arange(0, config.d_model, 2, device=distances.device).float()
    angles = distances[:, None].float() * (1 / torch.pow(10000, steps / config.d_model))
    return torch.cat([angles.sin(), angles.cos()], -1)
