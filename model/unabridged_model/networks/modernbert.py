"""ModernBERT with segment memory, on the modules of a transformers one.

Positions run [CLS], question, [SEP], memory, document, [SEP]. Keys enter memory before they are
rotated, so that each later window can give them the positions that they have there.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from unabridged_model.networks.relative_attention import MASKED, take_rows
from unabridged_model.networks.xlnet import Past

GLOBAL, LOCAL = "full_attention", "sliding_attention"


class ModernBertLayer(nn.Module):
    def __init__(self, theirs: Any) -> None:
        super().__init__()
        self.kind: str = theirs.attention_type
        self.attention_norm, self.attention = theirs.attn_norm, theirs.attn
        self.mlp_norm, self.mlp = theirs.mlp_norm, theirs.mlp

    def forward(
        self,
        hidden: Tensor,  # [batch, length, width]
        remembered: Tensor | None,  # [batch, memory, keys then values]
        query_angles: Tensor,  # [batch, length, 1, cosines then sines]
        key_angles: Tensor,  # [batch, memory + length, 1, cosines then sines]
        mask: Tensor,  # [batch, 1, length or 1, memory + length], added to the scores
    ) -> tuple[Tensor, Tensor]:
        """The layer's states, and the keys and values of memory-then-window."""
        attention, width = self.attention, hidden.shape[-1]
        query, context = attention.Wqkv(self.attention_norm(hidden)).split([width, 2 * width], -1)
        if remembered is not None:
            context = torch.cat([remembered, context], 1)
        query, key, value = (
            torch.unflatten(each, -1, (-1, attention.head_dim))
            for each in (query, *context.chunk(2, -1))
        )
        attended = functional.scaled_dot_product_attention(
            _rotate(query, query_angles).transpose(1, 2),
            _rotate(key, key_angles).transpose(1, 2),
            value.transpose(1, 2),
            attn_mask=mask,
            dropout_p=attention.attention_dropout if self.training else 0.0,
        )
        hidden = hidden + attention.out_drop(attention.Wo(attended.transpose(1, 2).flatten(2)))
        return hidden + self.mlp(self.mlp_norm(hidden)), context


class ModernBert(nn.Module):
    """Reads windows of up to `window` tokens, padded on the right, after up to `memory` more.

    It shares its weights with `body`, a transformers ModernBertModel.
    """

    def __init__(self, body: Any, window: int, memory: int) -> None:
        super().__init__()
        self.embeddings, self.final_norm = body.embeddings, body.final_norm
        self.layers = nn.ModuleList(ModernBertLayer(layer) for layer in body.layers)
        self.local_reach: int = body.config.sliding_window
        self.kinds = sorted(set(body.config.layer_types))
        for kind in self.kinds:
            waves = body.rotary_emb(torch.empty(0), torch.arange(window + memory)[None], kind)
            self.register_buffer(kind, torch.cat(waves, -1)[0], persistent=False)

    def forward(
        self, ids: Tensor, mask: Tensor, document_mask: Tensor, past: Past | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """The last layer's states and the next memory, from three tensors of [batch, length]."""
        queries = keys = torch.arange(ids.shape[1], device=ids.device)[None]
        if past is not None:
            is_after_memory = (document_mask.cumsum(1) > 0).long()
            num_before = (1 - is_after_memory).sum(1, keepdim=True)
            # Memory may have no length, and not every runtime can sum nothing.
            num_remembered = torch.cat([past.mask, 0 * num_before], 1).sum(1, keepdim=True)
            queries = queries + is_after_memory * num_remembered
            mask = torch.cat([past.mask, mask], 1)
            remembered = num_before + mask.cumsum(1)[:, : past.mask.shape[1]] - past.mask
            keys = torch.cat([remembered, queries], 1)

        is_real = mask[:, None, None] != 0
        is_near = (queries[:, None, :, None] - keys[:, None, None]).abs() <= self.local_reach
        masks = {
            GLOBAL: torch.where(is_real, torch.zeros_like(is_near, dtype=torch.float32), MASKED),
            LOCAL: torch.where(is_real & is_near, 0.0, MASKED),
        }
        angles = {
            kind: [
                functional.embedding(at, self.get_buffer(kind))[:, :, None]
                for at in (queries, keys)
            ]
            for kind in self.kinds
        }

        hidden = self.embeddings(ids)
        memory = []
        for number, layer in enumerate(self.layers):
            kind = str(layer.kind)
            held = None if past is None else past.layers[number]
            hidden, context = layer(hidden, held, *angles[kind], masks[kind])
            if past is not None:
                memory.append(take_rows(context, past.keep))
        return self.final_norm(hidden), memory


def _rotate(states: Tensor, angles: Tensor) -> Tensor:
    cos, sin = angles.chunk(2, -1)
    first, second = states.chunk(2, -1)
    return states * cos + torch.cat([-second, first], -1) * sin
