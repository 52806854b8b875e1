"""Task heads: from the last layer's states to a bundle's outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import (
    ModernBertForQuestionAnswering,
    ModernBertForTokenClassification,
    XLNetConfig,
)
from transformers.activations import ACT2FN

from unabridged_model.networks.relative_attention import MASKED, take_rows


class TaskHead(nn.Module, ABC):
    def wanted(self, mask: Tensor) -> Tensor | None:
        """The positions [batch, positions] whose states this head reads, unless it reads all."""
        return None

    @abstractmethod
    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]: ...


class LabelHead(TaskHead):
    """Logits of a summary of the window: classification of either kind, and regression."""

    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        self.summary_type = config.summary_type
        width = config.d_model
        self.summary = nn.Linear(width, width) if config.summary_use_proj else nn.Identity()
        name = config.summary_activation
        self.activation = ACT2FN[name] if name else nn.Identity()
        self.dropout = nn.Dropout(config.summary_last_dropout)
        self.logits = nn.Linear(width, len(config.id2label or ()))

    def wanted(self, mask: Tensor) -> Tensor | None:
        if self.summary_type == "mean":
            return None
        return torch.zeros_like(mask[:, :1]) if self.summary_type == "first" else _last(mask)

    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        if self.summary_type == "mean":
            hidden = _mean(hidden, mask)
        summary = self.dropout(self.activation(self.summary(hidden[:, 0])))
        return {"logits": self.logits(summary)}


class SpanHead(TaskHead):
    """A start logit and an end logit for each token."""

    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        self.logits = nn.Linear(config.d_model, 2)

    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        return span_logits(self.logits(hidden))


class TokenHead(TaskHead):
    """A logit for each label of each token."""

    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        self.logits = nn.Linear(config.d_model, len(config.id2label or ()))

    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        return {"token_logits": self.logits(hidden)}


class BeamHead(TaskHead):
    """The likeliest starts, the likeliest ends for each, and a logit for "no answer"."""

    def __init__(self, config: XLNetConfig) -> None:
        super().__init__()
        width = config.d_model
        self.num_starts, self.num_ends = config.start_n_top, config.end_n_top
        self.start = nn.Linear(width, 1)
        # One layer over [token, start], in two halves: each token is projected once, not per start.
        self.end_token = nn.Linear(width, width)
        self.end_start = nn.Linear(width, width, bias=False)
        self.end_norm = nn.LayerNorm(width, config.layer_norm_eps)
        self.end = nn.Linear(width, 1)
        self.no_answer_inner = nn.Linear(2 * width, width)
        self.no_answer = nn.Linear(width, 1, bias=False)

    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        cls = _last(mask)
        positions = torch.arange(mask.shape[1], device=mask.device)
        is_allowed = (document_mask != 0) | (positions == cls)

        start_probs = torch.where(is_allowed, self.start(hidden)[..., 0], MASKED).softmax(-1)
        start_top_probs, start_top_index = _top(start_probs, self.num_starts, cls)

        starts = self.end_start(take_rows(hidden, start_top_index))
        pairs = self.end_token(hidden)[:, None] + starts[:, :, None]  # [batch, starts, length, :]
        end_logits = self.end(self.end_norm(pairs.tanh()))[..., 0]
        end_probs = torch.where(is_allowed[:, None], end_logits, MASKED).softmax(-1)
        end_top_probs, end_top_index = _top(end_probs, self.num_ends, cls[:, None])

        summary = torch.cat([start_probs[:, None] @ hidden, take_rows(hidden, cls)], -1)
        return {
            "start_top_probs": start_top_probs,
            "start_top_index": start_top_index,
            "end_top_probs": end_top_probs.transpose(1, 2).flatten(1),
            "end_top_index": end_top_index.transpose(1, 2).flatten(1),
            "cls_logits": self.no_answer(self.no_answer_inner(summary).tanh())[:, 0, 0],
        }


class ModernBertHead(TaskHead):
    """It shares its weights with `model`, a transformers ModernBERT with a task's head."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.logits = nn.Sequential(model.head, model.drop, model.classifier)
        self.finds_spans = isinstance(model, ModernBertForQuestionAnswering)
        self.labels_tokens = isinstance(model, ModernBertForTokenClassification)
        self.takes_mean: bool = model.config.classifier_pooling == "mean"

    def wanted(self, mask: Tensor) -> Tensor | None:
        reads_all = self.labels_tokens or self.finds_spans or self.takes_mean
        return None if reads_all else torch.zeros_like(mask[:, :1])

    def forward(self, hidden: Tensor, mask: Tensor, document_mask: Tensor) -> dict[str, Tensor]:
        if self.labels_tokens:
            return {"token_logits": self.logits(hidden)}
        if self.finds_spans:
            return span_logits(self.logits(hidden))
        if self.takes_mean:
            hidden = _mean(hidden, mask)
        return {"logits": self.logits(hidden[:, 0])}


def span_logits(logits: Tensor) -> dict[str, Tensor]:
    return {"start_logits": logits[..., 0], "end_logits": logits[..., 1]}


def logits_of(outputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A transformers model's logits, under a bundle's names."""
    return {
        "token_logits" if logits.dim() == 3 else name: logits
        for name, logits in outputs.items()
        if name.endswith("logits")
    }


def _mean(hidden: Tensor, mask: Tensor) -> Tensor:
    """[batch, 1, width], over each window's own tokens."""
    weights = mask[:, None].float()
    return (weights / weights.sum(-1, keepdim=True)) @ hidden


def _last(mask: Tensor) -> Tensor:
    """[batch, 1]: where each window ends, which is where XLNet has its <cls>."""
    return mask.sum(1, keepdim=True) - 1


def _top(probs: Tensor, count: int, last: Tensor) -> tuple[Tensor, Tensor]:
    """A window may have fewer tokens than `count`: its last one fills in, with probability 0."""
    top, index = functional.pad(probs, (0, count)).topk(count)
    return top, torch.minimum(index, last)
