"""XLNet's two streams, for permutation language modelling.

The query stream has no layers of its own. Its states ride after the content stream's through the
same ones, as queries that never become keys.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from unabridged_model.networks.relative_attention import Relations, take_rows
from unabridged_model.networks.xlnet import Past, XLNet


class XLNetStreams(nn.Module):
    def __init__(self, content: XLNet, mask_embedding: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.content = content
        self.mask_embedding = nn.Parameter(mask_embedding)  # [1, 1, width]
        self.bias = nn.Parameter(bias)  # [vocabulary]

    def forward(
        self,
        ids: Tensor,  # [batch, length]
        mask: Tensor,
        segments: Tensor,
        turns: Tensor,  # [batch, length]: when each token is predicted, from 1; 0 if it is given
        targets: Tensor,  # [batch, targets]: positions
        past: Past | None = None,
    ) -> tuple[Tensor, list[Tensor]]:
        """The query stream's states at the targets, and the next memory."""
        content, (batch, length) = self.content, ids.shape
        start = 0 if past is None else past.mask.shape[1]
        if past is not None:
            mask = torch.cat([past.mask, mask], 1)
            segments = functional.pad(segments, (start, 0))
        everywhere = torch.arange(length, device=ids.device).expand(batch, -1)
        # Content sees its own turn and those before. A query sees only those before.
        latest = torch.cat([turns, turns.gather(1, targets) - 1], 1).clamp(min=0)
        barred = functional.pad(turns, (start, 0))[:, None] > latest[..., None]
        places = start + torch.cat([everywhere, targets], 1)
        relations = replace(Relations.of(segments, mask, places, content.reach), barred=barred)
        queries = self.mask_embedding.expand(batch, targets.shape[1], -1)
        hidden = content.dropout(torch.cat([content.embedding(ids), queries], 1))
        memory = []
        for number, layer in enumerate(content):
            context = layer.attention.key_value(hidden[:, :length])
            if past is not None:
                context = torch.cat([past.layers[number], context], 1)
                memory.append(take_rows(context, past.keep))
            hidden = layer(hidden, context, content.sinusoids, relations)
        return content.dropout(hidden[:, length:]), memory

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.content.embedding.weight, self.bias)
