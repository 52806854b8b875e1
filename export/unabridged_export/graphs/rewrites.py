"""Copies of transformers' models, with a part spelt as the engines need it.

A copy shares the weights. The model itself stays as it is, to check the graph against.
"""

import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D


def with_plain_products(model: Any) -> Any:
    """GPT's `Conv1D` is traced as a Gemm of flattened states, which no lower precision finds."""
    model = _sharing_copy(model)
    for module in model.modules():
        if isinstance(module, Conv1D):
            module.forward = partial(_product, module)  # type: ignore[method-assign]
    return model


def with_bias_tables(model: Any, window: int) -> Any:
    """T5 sorts distances into buckets by a logarithm, which a lower precision would get wrong."""
    model = _sharing_copy(model)
    for module in model.modules():
        if getattr(module, "has_relative_attention_bias", False):
            before = module.compute_bias(window, 1)[0, :, :, 0].flip(1)
            after = module.compute_bias(1, window)[0, :, 0, 1:]
            module.register_buffer("by_distance", torch.cat([before, after], 1).T.contiguous())
            module.compute_bias = partial(_bias, module)
    return model


def _sharing_copy(model: nn.Module) -> Any:
    return copy.deepcopy(model, {id(weight): weight for weight in model.parameters()})


def _product(layer: Conv1D, states: Tensor) -> Tensor:
    return states @ layer.weight + layer.bias


def _bias(attention: Any, num_queries: int, num_keys: int, **_: Any) -> Tensor:
    """[1, heads, queries, keys]. The table's middle row is for a token and itself."""
    table = attention.by_distance
    rows = torch.arange(num_keys) - torch.arange(num_queries)[:, None] + len(table) // 2
    return functional.embedding(rows, table).permute(2, 0, 1)[None]
