"""XLNet's attention: a score for content, one for distance and one for sharing a segment."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import XLNetConfig

NUM_SEGMENTS = 3  # document, question, <cls>
NUM_BLOCKS = 4
MASKED = -3e4  # far below any score, and still finite at half precision


class Queries(Protocol):
    """The positions of a window that attend."""

    @property
    def segments(self) -> Tensor:
        """[batch, queries, NUM_SEGMENTS]: 1 for each segment that the query is not in."""

    def select(self, hidden: Tensor) -> Tensor:
        """[batch, length, width] -> [batch, queries, width]."""

    def distance_scores(self, query: Tensor, distances: Tensor) -> Tensor:
        """[batch, heads, queries, size], [heads, distances, size] -> [batch, heads, queries, keys].

        Row `reach + d` of `distances` is for a key `d` places after its query.
        """


@dataclass(frozen=True)
class EveryToken:
    """All positions, in blocks: a block is scored against only the distances that it can meet."""

    segments: Tensor
    rows: Tensor  # [NUM_BLOCKS, keys + block], of the distance table

    @classmethod
    def of(cls, segments: Tensor, num_remembered: int, reach: int) -> "EveryToken":
        length = segments.shape[1]
        block = length // NUM_BLOCKS
        last_queries = num_remembered + block * torch.arange(1, NUM_BLOCKS + 1) - 1
        rows = reach - last_queries[:, None] + torch.arange(num_remembered + length + block)
        return cls(segments, rows.to(segments.device))

    def select(self, hidden: Tensor) -> Tensor:
        return hidden

    def distance_scores(self, query: Tensor, distances: Tensor) -> Tensor:
        batch, heads, length, size = query.shape
        block, span = length // NUM_BLOCKS, self.rows.shape[1]
        query = query.reshape(batch, heads, NUM_BLOCKS, block, size)
        scores = query @ distances[:, self.rows].transpose(-1, -2)
        # Each row needs its columns one further left than the row above: rows one shorter do that.
        scores = scores.flatten(-2)[..., : block * (span - 1)].unflatten(-1, (block, span - 1))
        return scores[..., block - 1 :].reshape(batch, heads, length, span - block)


@dataclass(frozen=True)
class SomeTokens:
    """A few positions, which may differ from one row of the batch to the next."""

    segments: Tensor
    positions: Tensor  # [batch, queries]
    rows: Tensor  # [batch, queries, keys], of the distance table

    @classmethod
    def of(
        cls, segments: Tensor, num_remembered: int, reach: int, positions: Tensor
    ) -> "SomeTokens":
        keys = torch.arange(num_remembered + segments.shape[1], device=positions.device)
        rows = reach + keys - (num_remembered + positions[..., None])
        return cls(take_rows(segments, positions), positions, rows)

    def select(self, hidden: Tensor) -> Tensor:
        return take_rows(hidden, self.positions)

    def distance_scores(self, query: Tensor, distances: Tensor) -> Tensor:
        scores = query @ distances.transpose(-1, -2)
        return scores.gather(-1, self.rows[:, None].expand(-1, query.shape[1], -1, -1))


class RelativeAttention(nn.Module):
    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        width, self.heads = config.d_model, config.n_head
        size = width // self.heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.distance = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(self.heads, 1, size))
        self.distance_bias = nn.Parameter(torch.zeros(self.heads, 1, size))
        self.segment_bias = nn.Parameter(torch.zeros(self.heads, 1, size))
        self.segment_keys = nn.Parameter(torch.zeros(2, self.heads, size))  # same, other
        self.scale = size**-0.5
        self.dropout = config.dropout

    def distance_keys(self, sinusoids: Tensor) -> Tensor:
        """[distances, width] -> [heads, distances, size]."""
        return self._split(self.distance(sinusoids) * self.scale)

    def forward(
        self, hidden: Tensor, queries: Queries, context: Tensor, key_tags: Tensor, distances: Tensor
    ) -> Tensor:
        """Attend from `hidden` [batch, queries, width] to `context` [batch, keys, 2 * width].

        `key_tags` is from `tag_keys`. It lengthens each key, so that the one product of queries and
        keys adds the segment score and the mask too, and no pass over all scores is spent on them.
        """
        query = self._split(self.query(hidden))
        key, value = (self._split(half) for half in context.chunk(2, -1))

        # Softmax ignores what all keys share, so only "other segment" less "same segment" counts.
        other = (self.segment_keys[1] - self.segment_keys[0])[..., None]
        segment_scores = (query @ other + self.segment_bias @ other) * queries.segments[:, None]
        query_tags = functional.pad(segment_scores, (0, 1), value=1.0)

        attended = functional.scaled_dot_product_attention(
            torch.cat([query + self.content_bias, query_tags], -1),
            torch.cat([key, key_tags], -1),
            value,
            attn_mask=queries.distance_scores(query + self.distance_bias, distances),
            dropout_p=self.dropout if self.training else 0.0,
            scale=self.scale,
        )
        output: Tensor = self.output(attended.transpose(1, 2).flatten(2))
        return output

    def _split(self, states: Tensor) -> Tensor:
        """[..., tokens, width] -> [..., heads, tokens, size]."""
        return torch.unflatten(states, -1, (self.heads, -1)).transpose(-2, -3)


def tag_keys(segments: Tensor, is_real: Tensor, heads: int) -> Tensor:
    """[batch, keys] twice -> [batch, heads, keys, tags]: the segment, one-hot, then the mask."""
    one_hot = segments[..., None] == torch.arange(NUM_SEGMENTS, device=segments.device)
    mask = torch.where(is_real[..., None], 0.0, MASKED)
    return torch.cat([one_hot.float(), mask], -1)[:, None].expand(-1, heads, -1, -1)


def take_rows(states: Tensor, rows: Tensor) -> Tensor:
    """[batch, tokens, width], [batch, rows] -> [batch, rows, width], as one plain gather."""
    batch, length = states.shape[:2]
    firsts = torch.arange(batch, device=rows.device)[:, None] * length
    return functional.embedding(firsts + rows, states.flatten(0, 1))
