"""MPNet's two streams with position compensation, on the layers of a transformers one.

One sequence holds the window with its targets masked, then the targets as content, then the targets
as queries. A stream sees each target either as itself or as its mask, so it always sees every
position: it knows how long the text is, as it will when fine-tuned.
"""

from typing import Any

import torch
from torch import Tensor

from unabridged_model.networks.relative_attention import MASKED


def mpnet_streams(
    body: Any,  # MPNetModel
    ids: Tensor,  # [batch, length]
    mask: Tensor,
    turns: Tensor,  # [batch, length]: when each token is predicted, from 1; 0 if it is given
    targets: Tensor,  # [batch, targets]: positions; one whose turn is 0 is padding
    mask_id: int,
) -> Tensor:
    """The query stream's states at the targets."""
    everywhere = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
    positions = torch.cat([everywhere, targets, targets], 1)
    streams = [ids.masked_fill(turns > 0, mask_id), ids.gather(1, targets)]
    hidden: Tensor = body.embeddings(
        input_ids=torch.cat([*streams, torch.full_like(targets, mask_id)], 1),
        position_ids=positions + body.embeddings.padding_idx + 1,
    )
    buckets = body.encoder.relative_position_bucket(positions[:, None] - positions[..., None])
    by_distance = body.encoder.relative_attention_bias(buckets).permute(0, 3, 1, 2)
    barrier = torch.where(visibility(mask, turns, targets), 0.0, MASKED)[:, None]
    for layer in body.encoder.layer:
        hidden = layer(hidden, barrier, by_distance)[0]
    return hidden[:, -targets.shape[1] :]


def visibility(mask: Tensor, turns: Tensor, targets: Tensor) -> Tensor:
    """[batch, queries, keys], both over window, content stream, query stream."""
    own = turns.gather(1, targets)
    revealed = torch.cat([torch.zeros_like(turns), own, own - 1], 1)[..., None]  # turns so far
    turns, own = turns[:, None], own[:, None]
    in_window = (mask[:, None] != 0) & ((turns == 0) | (turns > revealed))
    in_content = (own > 0) & (own <= revealed)
    return torch.cat([in_window, in_content, torch.zeros_like(in_content)], 2)
