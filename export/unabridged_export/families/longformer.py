"""Longformer. Training runs transformers' own attention, which cannot be traced."""

from typing import Any

import torch

from unabridged_export.families.encoder import EncoderFamily
from unabridged_export.graphs.longformer import Globals, encode
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.heads import span_logits
from unabridged_model.networks.xlnet import Past
from unabridged_model.training.learners import Inputs, Learner, Outputs, SharingLearner


class LongformerGraph(SharingLearner):
    """As in transformers, a classifier's first token is global, and so is a question."""

    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__(model, model.base_model)
        self.task = manifest.task

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        mask = inputs["attention_mask"]
        hidden = encode(self.body, inputs["input_ids"], mask, self._globals(inputs))
        if hasattr(self.model, "vector_head"):
            return self.model.vector_head(hidden, mask, inputs["document_mask"]), ()
        if self.task == "qa":
            return span_logits(self.model.qa_outputs(hidden)), ()
        name = "token_logits" if self.task == "tag" else "logits"
        return {name: self.model.classifier(hidden)}, ()

    def _globals(self, inputs: Inputs) -> Globals | None:
        ids = inputs["input_ids"]
        if self.task == "classify":
            return Globals(torch.arange(1), inputs["attention_mask"].cumsum(1) == 1)
        if self.task != "qa":
            return None
        is_question = (ids == self.model.config.sep_token_id).long().cumsum(1) == 0
        places = is_question.long().sum(0).nonzero()[:, 0]
        # The tracer cannot know that <s> is always among them.
        torch._check(places.shape[0] > 0)  # type: ignore[no-untyped-call]
        return Globals(places, is_question)


class LongformerFamily(EncoderFamily):
    default_window = 4096

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        return LongformerGraph(model, manifest)
