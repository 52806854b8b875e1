"""An encoder that transformers runs as it is. Other families say how they differ from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar

import torch
import transformers
from torch import Tensor

from unabridged_model.bundle.manifest import Head, Manifest
from unabridged_model.networks.heads import logits_of
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Output, Pass
from unabridged_model.training.language import MPNetLanguage
from unabridged_model.training.learners import Heads, Inputs, Learner, Outputs, SharingLearner

# The configs that each of transformers' Auto classes has a model for.
_CONFIGS: dict[Any, Any] = {
    transformers.AutoModelForSequenceClassification: (
        transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING
    ),
    transformers.AutoModelForQuestionAnswering: transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING,
    transformers.AutoModelForTokenClassification: (
        transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING
    ),
}


class EncoderNetwork(SharingLearner):
    options: ClassVar[Mapping[str, Any]] = {}  # for each call of the model

    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__(model, model.base_model)
        slots = manifest.template + manifest.pair_template
        self._names = ["input_ids", "attention_mask"]
        self._names += ["token_type_ids"] if any(slot.segment for slot in slots) else []

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        given = {name: inputs[name] for name in self._names}
        outputs = self.model(**given, **self.options, return_dict=True)
        return heads_of(self.model, outputs, inputs["attention_mask"], inputs["document_mask"]), ()


def heads_of(model: Any, outputs: Any, mask: Tensor, document_mask: Tensor) -> Heads:
    """A bundle's outputs from those of a transformers model, or of an encoder for vectors."""
    if not hasattr(model, "vector_head"):
        return logits_of(outputs)
    heads: Heads = model.vector_head(outputs.last_hidden_state, mask, document_mask)
    return heads


def masks_of(window: Pass) -> tuple[Tensor, Tensor]:
    """The attention mask and the document mask of one unpadded pass."""
    document_mask = torch.zeros(1, len(window.ids), dtype=torch.int64)
    document_mask[0, window.document] = 1
    return torch.ones_like(document_mask), document_mask


@dataclass
class Oracle:
    """What transformers makes of one unpadded pass. Its memory can be fed back to it alone."""

    model: Any
    layout: Layout

    def read(self, window: Pass) -> Output:
        heads = heads_of(self.model, self.call(window), *masks_of(window))
        return Output({name: head[0].numpy() for name, head in heads.items()}, ())

    def call(self, window: Pass, **more: Any) -> Any:
        """Every model is offered segments, so that no rule of ours decides which use them."""
        ids, segments = torch.tensor(window.ids)[None], torch.tensor(window.segments)[None]
        try:
            return self.model(ids, token_type_ids=segments, return_dict=True, **more)
        except IndexError:  # it has only one kind of segment
            return self.model(ids, return_dict=True, **more)


@dataclass(frozen=True)
class EncoderFamily:
    layer_parts: str = ""  # what `transfer` needs to turn it into an XLNet

    default_window: ClassVar[int] = 512
    can_generate: ClassVar[bool] = False  # so a checkpoint with no head is one that writes text
    needs_special_tokens: ClassVar[bool] = True
    is_causal: ClassVar[bool] = False  # so that its memory is exact
    takes_memory: ClassVar[bool] = False
    default_memory: ClassVar[int] = 0
    # Then the document follows its memory at once, and the token for "no answer" comes last.
    is_document_first: ClassVar[bool] = False
    language: ClassVar[Any] = None  # the learner that pretrains it
    has_permutation_loss: ClassVar[bool] = False
    oracle: ClassVar[type[Oracle]] = Oracle
    classes: ClassVar[Mapping[Head, Any]] = {
        "single_label": transformers.AutoModelForSequenceClassification,
        "multi_label": transformers.AutoModelForSequenceClassification,
        "regression": transformers.AutoModelForSequenceClassification,
        "span": transformers.AutoModelForQuestionAnswering,
        "tokens": transformers.AutoModelForTokenClassification,
        "multi_label_tokens": transformers.AutoModelForTokenClassification,
        "vector": transformers.AutoModel,
    }

    def offers(self, head: Head, config: Any) -> bool:
        """Whether transformers has this head for this architecture."""
        kind = self.classes.get(head)
        return type(config) in _CONFIGS[kind] if kind in _CONFIGS else kind is not None

    def takes_segments(self, model: Any) -> bool:
        """Ask the model. Tokenizers leave segments out of `model_input_names`, even ALBERT's."""
        has_input = "token_type_ids" in signature(model.forward).parameters
        return has_input and getattr(model.config, "type_vocab_size", 2) > 1

    def num_positions(self, model: Any) -> int | None:
        """The longest window that the model can read, if there is one."""
        limit: int = getattr(model.config, "max_position_embeddings", -1)
        if limit <= 0:
            return None
        embeddings = getattr(model.base_model, "embeddings", None)
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        return limit if padding is None else limit - int(padding) - 1  # RoBERTa counts on from it

    def memory_width(self, config: Any) -> int:
        """The floats of one token's keys and values in one layer."""
        return int(2 * config.hidden_size)

    def network(self, model: Any, manifest: Manifest) -> Learner:
        """From a bundle's inputs to its heads and next memory. Training runs this."""
        return EncoderNetwork(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        """The network as export traces it, whose weights will not change again."""
        return self.network(model, manifest)


class MPNetFamily(EncoderFamily):
    language = MPNetLanguage
