"""The head of a sentence-transformers model: from the last layer's states to one vector."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from unabridged_model.networks.heads import TaskHead
from unabridged_model.networks.relative_attention import MASKED, take_rows

PoolingMode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]


class Dense(nn.Module):
    def __init__(self, linear: nn.Linear, activation: nn.Module, has_residual: bool) -> None:
        super().__init__()
        self.linear, self.activation = linear, activation
        self.residual: nn.Module | None = nn.Identity() if has_residual else None
        if has_residual and linear.in_features != linear.out_features:
            self.residual = nn.Linear(linear.in_features, linear.out_features, bias=False)

    def forward(self, vector: Tensor) -> Tensor:
        output: Tensor = self.activation(self.linear(vector))
        return output if self.residual is None else output + self.residual(vector)


class Normalise(nn.Module):
    def forward(self, vector: Tensor) -> Tensor:
        # Scaled down first, since at fp16 the sum of squares can overflow.
        return functional.normalize(vector / (vector.abs().amax(-1, True) + 1e-4), dim=-1)


class VectorHead(TaskHead):
    """Poolings side by side, then `layers`, of whose output the first `dimensions` are kept.

    Unless it `pools_prompt`, a window with a prompt is pooled from its document on. A window has a
    prompt if more than `num_leading` tokens, the template's own, come before its document.
    """

    def __init__(
        self,
        modes: Sequence[PoolingMode],
        layers: Sequence[nn.Module],
        dimensions: int,
        pools_prompt: bool,
        num_leading: int,
        output: Literal["vector", "logits"] = "vector",
    ) -> None:
        super().__init__()
        self.modes, self.layers, self.dimensions = modes, nn.Sequential(*layers), dimensions
        self.pools_prompt, self.num_leading = pools_prompt, num_leading
        self.output = output  # a CrossEncoder's last layer gives scores

    def wanted(self, mask: Tensor) -> Tensor | None:
        is_first_only = self.pools_prompt and list(self.modes) == ["cls"]
        return torch.zeros_like(mask[:, :1]) if is_first_only else None

    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        pooled, first = mask, None
        if not self.pools_prompt:
            num_before = (document_mask.cumsum(1) == 0).long().sum(1, keepdim=True)
            first = num_before * (num_before > self.num_leading)
            pooled = mask * (mask.cumsum(1) > first)

        def pool(mode: PoolingMode) -> Tensor:
            if mode == "cls":
                return hidden[:, 0] if first is None else take_rows(hidden, first)[:, 0]
            if mode == "lasttoken":
                return take_rows(hidden, mask.sum(1, keepdim=True) - 1)[:, 0]
            if mode == "max":
                return torch.where(pooled[..., None] != 0, hidden, MASKED).amax(1)
            weights = pooled * mask.cumsum(1) / mask.shape[1] if mode == "weightedmean" else pooled
            total = weights.float().sum(1, keepdim=True)
            shares = weights / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
            return (shares[:, None] @ hidden)[:, 0]

        vector = self.layers(torch.cat([pool(mode) for mode in self.modes], -1))
        return {self.output: vector[:, : self.dimensions]}
