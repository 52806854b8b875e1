"""ModernBERT's task heads: from the last layer's states to a bundle's outputs."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import ModernBertForQuestionAnswering, ModernBertForTokenClassification

from unabridged_model.networks.heads import TaskHead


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
            logits = self.logits(hidden)
            return {"start_logits": logits[..., 0], "end_logits": logits[..., 1]}
        if self.takes_mean:
            weights = mask[:, None].float()
            hidden = (weights / weights.sum(-1, keepdim=True)) @ hidden
        return {"logits": self.logits(hidden[:, 0])}
