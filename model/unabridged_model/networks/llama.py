"""Llama and the decoders built like it, with segment memory, on the modules of a transformers one.

Positions run memory, then window. Keys enter memory before they are rotated, so that each later
window can give them the positions that they have there. A window may be followed by several
endings, such as questions. Each stands right after the window, and sees no other.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from unabridged_model.networks.relative_attention import MASKED, take_rows
from unabridged_model.networks.xlnet import Past


class LlamaLayer(nn.Module):
    def __init__(self, theirs: Any) -> None:
        super().__init__()
        self.attention_norm, self.attention = theirs.input_layernorm, theirs.self_attn
        self.mlp_norm, self.mlp = theirs.post_attention_layernorm, theirs.mlp

    def forward(
        self,
        hidden: Tensor,  # [batch, length, width]
        remembered: Tensor | None,  # [batch, memory, keys then values]
        query_angles: Tensor,  # [batch, 1, length, cosines then sines]
        key_angles: Tensor,  # [batch, 1, memory + length, cosines then sines]
        mask: Tensor,  # [batch, 1, group * length, memory + length], added to the scores
    ) -> tuple[Tensor, Tensor]:
        """The layer's states, and the keys and values of memory-then-window."""
        attention, normed = self.attention, self.attention_norm(hidden)
        query, key = self._heads(attention.q_proj(normed)), attention.k_proj(normed)
        if hasattr(attention, "q_norm"):
            query, key = attention.q_norm(query), attention.k_norm(self._heads(key)).flatten(2)
        context = torch.cat([key, attention.v_proj(normed)], -1)
        if remembered is not None:
            context = torch.cat([remembered, context], 1)
        key, value = (self._heads(each).transpose(1, 2) for each in context.chunk(2, -1))
        query = _rotate(query.transpose(1, 2), query_angles)
        # Heads that share their keys are laid end to end, so that no key is copied for each.
        attended = functional.scaled_dot_product_attention(
            query.reshape(key.shape[0], key.shape[1], -1, attention.head_dim),
            _rotate(key, key_angles),
            value,
            attn_mask=mask,
            dropout_p=attention.attention_dropout if self.training else 0.0,
            scale=attention.scaling,
        )
        hidden = hidden + attention.o_proj(attended.reshape(query.shape).transpose(1, 2).flatten(2))
        return hidden + self.mlp(self.mlp_norm(hidden)), context

    def _heads(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, (-1, self.attention.head_dim))


class Llama(nn.Module):
    """It shares its weights with `body`, such as a transformers LlamaModel."""

    angles: Tensor

    def __init__(self, body: Any, num_positions: int) -> None:
        super().__init__()
        config = body.config
        self.embeddings, self.final_norm = body.embed_tokens, body.norm
        self.layers = nn.ModuleList(map(LlamaLayer, body.layers))
        # How many tokens a query of each layer sees, itself included.
        self.reaches = [_reach(each.self_attn, config) or num_positions for each in body.layers]
        self.group: int = config.num_attention_heads // config.num_key_value_heads
        waves = body.rotary_emb(torch.empty(0), torch.arange(num_positions)[None])
        self.register_buffer("angles", torch.cat(waves, -1)[0], persistent=False)

    def forward(
        self, ids: Tensor, mask: Tensor, depths: Tensor, past: Past | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """The last layer's states and the next memory, from three tensors of [batch, length].

        `depths` number the tokens of each ending from 1, and are 0 for the window's own.
        """
        places = torch.arange(ids.shape[1], device=ids.device)[None]
        is_shared = depths == 0
        num_shared = (mask * is_shared).sum(1, keepdim=True)
        queries = keys = mask * torch.where(is_shared, places, num_shared + depths - 1)
        is_own = places[:, None] > (places - depths)[..., None]
        is_seen = (places[:, None] <= places[..., None]) & (is_shared[:, None] | is_own)
        if past is not None:
            # Memory may have no length, and not every runtime can sum nothing.
            counts = torch.cat([past.mask, 0 * num_shared], 1).cumsum(1)
            queries = queries + counts[:, -1:]
            keys = torch.cat([counts[:, :-1] - past.mask, queries], 1)
            is_held = (past.mask[:, None] != 0) & (places[..., None] >= 0)
            is_seen = torch.cat([is_held, is_seen], -1)

        masks = {}
        for reach in dict.fromkeys(self.reaches):
            is_near = queries[..., None] - keys[:, None] < reach
            added = torch.where(is_seen & is_near, 0.0, MASKED)
            masks[reach] = torch.cat([added] * self.group, 1)[:, None]
        angles = [functional.embedding(at, self.angles)[:, None] for at in (queries, keys)]

        hidden, memory = self.embeddings(ids), []
        for number, layer in enumerate(self.layers):
            held = None if past is None else past.layers[number]
            hidden, context = layer(hidden, held, *angles, masks[self.reaches[number]])
            if past is not None:
                memory.append(take_rows(context, past.keep))
        return self.final_norm(hidden), memory


def _reach(attention: Any, config: Any) -> int | None:
    """Qwen sets a sliding window for each layer, and Mistral one for all."""
    of_all = config.sliding_window if config.model_type == "mistral" else None
    reach: int | None = getattr(attention, "sliding_window", of_all)
    return reach


def _rotate(states: Tensor, angles: Tensor) -> Tensor:
    """[batch, heads, length, size]. Spelt just so, it becomes one kernel in OpenVINO."""
    cos, sin = angles.chunk(2, -1)
    half = states.shape[-1] // 2
    return states * cos + torch.cat([states[..., half:] * -1.0, states[..., :half]], -1) * sin
