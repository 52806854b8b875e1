"""Longformer's layers in a form that can be traced, on the modules of a transformers one.

A token attends to those within its layer's reach, and to the global ones. A global token attends to
all, through projections of its own. Queries go in blocks, so work is linear in a window's length.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from unabridged_model.networks.relative_attention import MASKED

_BLOCK = 128  # queries; a block's keys are its own and those within reach on each side


@dataclass(frozen=True)
class _Blocks:
    queries: Tensor  # [blocks, _BLOCK]: places in the window
    keys: Tensor  # [blocks, keys]: the global tokens' places, then those of the near ones
    mask: Tensor  # [batch, 1, blocks, _BLOCK, keys], added to the scores


@dataclass(frozen=True)
class Globals:
    """The global tokens, which are always a window's first."""

    places: Tensor  # [count]: those that are global in any window of the batch
    is_global: Tensor  # [batch, length]


def encode(body: Any, ids: Tensor, mask: Tensor, heard: Globals | None) -> Tensor:
    """The last layer's states. `body` is a LongformerModel."""
    is_real = mask != 0
    reaches = [width // 2 for width in body.config.attention_window]
    blocks = {reach: _blocks(is_real, heard, reach) for reach in sorted(set(reaches))}
    hidden: Tensor = body.embeddings(ids)
    for layer, reach in zip(body.encoder.layer, reaches, strict=True):
        attended = _attend_near(layer.attention.self, hidden, blocks[reach])
        if heard is not None:
            everywhere = _attend_all(layer.attention.self, hidden, is_real, heard)
            attended = torch.where(heard.is_global[..., None], everywhere, attended)
        hidden = layer.ff_chunk(layer.attention.output(attended, hidden))
    return hidden


def _blocks(is_real: Tensor, heard: Globals | None, reach: int) -> _Blocks:
    length = is_real.shape[1]
    starts = torch.arange(0, length, _BLOCK)[:, None]
    own, around = torch.arange(_BLOCK), torch.arange(-reach, _BLOCK + reach)
    keys = (starts + around).clamp(0, length - 1)
    is_local = is_real if heard is None else is_real & ~heard.is_global
    is_key = _at(is_local, keys) & (keys == starts + around)  # [batch, blocks, keys]
    is_seen = is_key[:, :, None] & ((own[:, None] - around).abs() <= reach)
    if heard is not None:
        is_heard = _at(heard.is_global, heard.places)[:, None, None]
        is_seen = torch.cat([is_heard.expand(*is_seen.shape[:3], -1), is_seen], -1)
        keys = torch.cat([heard.places.expand(keys.shape[0], -1), keys], -1)
    queries = (starts + own).clamp(max=length - 1)
    return _Blocks(queries, keys, torch.where(is_seen, 0.0, MASKED)[:, None])


def _attend_near(attention: Any, hidden: Tensor, blocks: _Blocks) -> Tensor:
    query = _at(_heads(attention, attention.query(hidden)), blocks.queries, 2)
    key = _at(_heads(attention, attention.key(hidden)), blocks.keys, 2)
    value = _at(_heads(attention, attention.value(hidden)), blocks.keys, 2)
    attended = _attend(query, key, value, blocks.mask).flatten(2, 3)
    return _at(attended, torch.arange(hidden.shape[1]), 2).transpose(1, 2).flatten(2)


def _attend_all(attention: Any, hidden: Tensor, is_real: Tensor, heard: Globals) -> Tensor:
    """[batch, length, width], in which only the rows of global tokens have a meaning."""
    attended = _attend(
        _heads(attention, attention.query_global(_at(hidden, heard.places))),
        _heads(attention, attention.key_global(hidden)),
        _heads(attention, attention.value_global(hidden)),
        torch.where(is_real, 0.0, MASKED)[:, None, None],
    )
    rows = torch.minimum(torch.arange(hidden.shape[1]), heard.places.amax(0))
    return _at(attended.transpose(1, 2).flatten(2), rows)


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    weighted: Tensor = (scores + mask).softmax(-1) @ value
    return weighted


def _heads(attention: Any, states: Tensor) -> Tensor:
    return torch.unflatten(states, -1, (attention.num_heads, attention.head_dim)).transpose(1, 2)


def _at(states: Tensor, places: Tensor, axis: int = 1) -> Tensor:
    """The axis gives way to those of `places`. Plain indexing is traced as a far slower gather."""
    return torch.unflatten(states.index_select(axis, places.flatten()), axis, places.shape)
