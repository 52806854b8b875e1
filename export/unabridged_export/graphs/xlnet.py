"""XLNet's attention, with all that is constant worked out beforehand."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from unabridged_export.graphs.xlnet_attention import PLACEHOLDER
from unabridged_model.networks.heads import TaskHead
from unabridged_model.networks.relative_attention import NUM_SEGMENTS, Relations, RelativeAttention
from unabridged_model.networks.xlnet import XLNet


class FoldedAttention(nn.Module):
    """Attention from every token of a window, whose core traces as one placeholder node.

    One product gives a query that serves all three scores. After its own `size` numbers come its
    segment score, once for each segment, and a 1. Among the keys that 1 meets the mask, and among
    the distances it meets what is left of the distance bias.
    """

    table: Tensor  # [heads, size + tags, distances]

    @torch.no_grad()
    def __init__(self, attention: RelativeAttention, distances: Tensor, reach: int) -> None:
        super().__init__()
        self.key_value, self.output, self.reach = attention.key_value, attention.output, reach
        (heads, size), scale = attention.head_shape, attention.scale
        other = attention.segment_keys[1] - attention.segment_keys[0]

        def tagged(query: Tensor, for_segments: Tensor, last: float) -> Tensor:
            by_segment = (for_segments * other).sum(-1, True).expand(-1, -1, NUM_SEGMENTS)
            tags = functional.pad(torch.cat([query, by_segment], -1) * scale, (0, 1), value=last)
            return tags.flatten(1)

        weight = attention.query.weight.T.reshape(-1, heads, size)
        self.weight = nn.Parameter(tagged(weight, weight, 0.0))
        biases = attention.content_bias[None], attention.segment_bias[None]
        self.bias = nn.Parameter(tagged(*biases, 1.0)[0])
        rest = distances @ (attention.distance_bias - attention.content_bias)[..., None]
        table = torch.cat([functional.pad(distances / scale, (0, NUM_SEGMENTS)), rest], -1)
        self.register_buffer("table", table.transpose(1, 2).contiguous())

    def forward(self, hidden: Tensor, context: Tensor, _: Tensor, relations: Relations) -> Tensor:
        query = hidden @ self.weight + self.bias
        attended = torch.onnx.ops.symbolic(
            f"unabridged::{PLACEHOLDER}",
            (query, context, self.table, relations.key_tags, relations.other_segments),
            {"reach": self.reach},
            dtype=hidden.dtype,
            shape=hidden.shape,
            version=1,
        )
        output: Tensor = self.output(attended)
        return output


def fold_attention(network: XLNet, head: TaskHead) -> None:
    network.freeze()
    layers = list(network)
    if head.wanted(torch.ones(1, 1, dtype=torch.int64)) is not None:
        layers.pop()  # with one query, the core needs no special form
    for layer in layers:
        assert layer.distances is not None
        folded = FoldedAttention(layer.attention, layer.distances, network.reach)
        layer.add_module("attention", folded)
