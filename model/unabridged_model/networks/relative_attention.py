"""XLNet's attention: a score for content, one for distance and one for sharing a segment."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import XLNetConfig

NUM_SEGMENTS = 3  # document, question, <cls>
MASKED = -3e4  # far below any score, and still finite at half precision


@dataclass(frozen=True)
class Relations:
    """How queries stand to keys. It is the same in every layer.

    Tags lengthen each query and key, so that their one product adds the segment score and the mask
    too, and no pass over all the scores is spent on either.
    """

    key_tags: Tensor  # [batch, keys, NUM_SEGMENTS + 1]: the key's segment, one-hot, then its mask
    other_segments: Tensor  # [batch, queries, NUM_SEGMENTS]: 1 for those that the query is not in
    rows: Tensor  # [batch or 1, queries, keys]: each pair's row in the table of distances
    barred: Tensor | None = None  # [batch, queries, keys]: where a query may not look, in training

    @classmethod
    def of(cls, segments: Tensor, mask: Tensor, queries: Tensor, reach: int) -> "Relations":
        """From the keys' segments and mask, [batch, keys], and which keys are also queries.

        Row `reach + n` of the table is for a key `n` places after its query.
        """
        device = segments.device
        one_hot = (segments[..., None] == torch.arange(NUM_SEGMENTS, device=device)).float()
        return cls(
            key_tags=torch.cat([one_hot, torch.where(mask[..., None] != 0, 0.0, MASKED)], -1),
            other_segments=take_rows(1 - one_hot, queries),
            rows=reach + torch.arange(mask.shape[1], device=device) - queries[..., None],
        )


class RelativeAttention(nn.Module):
    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        width, heads = config.d_model, config.n_head
        self.head_shape = (heads, width // heads)
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.distance = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(self.head_shape))
        self.distance_bias = nn.Parameter(torch.zeros(self.head_shape))
        self.segment_bias = nn.Parameter(torch.zeros(self.head_shape))
        self.segment_keys = nn.Parameter(torch.zeros(2, *self.head_shape))  # same, other
        self.scale, self.dropout = (width // heads) ** -0.5, config.dropout

    def distance_keys(self, sinusoids: Tensor) -> Tensor:
        """[distances, width] -> [heads, distances, size]."""
        keys = self.distance(sinusoids) * self.scale
        return torch.unflatten(keys, -1, self.head_shape).transpose(0, 1)

    def forward(
        self, hidden: Tensor, context: Tensor, distances: Tensor, relations: Relations
    ) -> Tensor:
        """Attend from `hidden` to `context`, which is what `key_value` made of the keys' states.

        `context` is [batch, keys, keys then values], and `distances` [heads, distances, size].
        """
        query = torch.unflatten(self.query(hidden), -1, self.head_shape)
        # Softmax ignores what all keys share, so only "other segment" less "same segment" counts.
        other = self.segment_keys[1] - self.segment_keys[0]
        by_segment = (query * other).sum(-1, True) + (self.segment_bias * other).sum(-1, True)
        tags = functional.pad(by_segment * relations.other_segments[:, :, None], (0, 1), value=1.0)
        content_query = torch.cat([query + self.content_bias, tags], -1)
        distance_query = query + self.distance_bias

        heads = distances.shape[0]
        key, value = torch.unflatten(context, -1, (2 * heads, -1)).transpose(1, 2).chunk(2, 1)
        by_distance = distance_query.transpose(1, 2) @ distances.transpose(1, 2)
        rows = relations.rows[:, None].expand(context.shape[0], heads, -1, -1)
        key = torch.cat([key, relations.key_tags[:, None].expand(-1, heads, -1, -1)], -1)
        by_content = content_query.transpose(1, 2) @ key.transpose(2, 3)
        scores = by_content * self.scale + by_distance.gather(-1, rows)
        if relations.barred is not None:
            scores = scores.masked_fill(relations.barred[:, None], MASKED)
        weights = functional.dropout(scores.softmax(-1), self.dropout, self.training)
        output: Tensor = self.output((weights @ value).transpose(1, 2).flatten(2))
        return output


def take_rows(states: Tensor, rows: Tensor) -> Tensor:
    """[batch, tokens, width], [batch or 1, rows] -> [batch, rows, width], as one plain gather."""
    batch, length = states.shape[:2]
    firsts = torch.arange(batch, device=rows.device)[:, None] * length
    return functional.embedding(firsts + rows, states.flatten(0, 1))
