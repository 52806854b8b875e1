"""A Hugging Face checkpoint, loaded with its trained head or refused with the cause."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from transformers import PreTrainedConfig, PreTrainedModel, TokenizersBackend

from unabridged_client.errors import ModelError
from unabridged_export.adapter import merged
from unabridged_export.families import family_of
from unabridged_export.families.encoder import EncoderFamily
from unabridged_export.pretrained import load_config, load_tokenizer, no_head
from unabridged_export.sentence_modules import (
    Prompts,
    SentenceModules,
    check_kinds,
    load_modules,
    load_prompts,
)
from unabridged_export.source import CheckpointFiles, fetch
from unabridged_model.bundle.manifest import Head
from unabridged_model.training.base import load_weights

_UNTUNED = re.compile("ForMaskedLM|ForCausalLM|ForPreTraining|LMHead|DoubleHeads|ForConditionalGen")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    source: CheckpointFiles
    model: PreTrainedModel
    tokenizer: TokenizersBackend
    head: Head
    prompts: Prompts = field(default_factory=Prompts)
    modules: SentenceModules | None = None  # if they are its head

    @classmethod
    def load(cls, name: str, given_prompts: Mapping[str, str] | None = None) -> "Checkpoint":
        """Load a folder or a hub id. No code that comes with it is run."""
        source = merged(fetch(name, _check_before_weights))
        log.info("Loading %s", source.name)
        if not (source.folder / "config.json").is_file() or source.folder != source.root:
            check_kinds(source)  # it may have no encoder at all
        config = load_config(source)
        tokenizer = load_tokenizer(source)
        model, head = _load_model(source, config)
        num_embedded = model.get_input_embeddings().weight.shape[0]  # type: ignore[index]
        if tokenizer.vocab_size > num_embedded:
            raise ModelError(
                f"The tokenizer of {source.name} has {tokenizer.vocab_size} tokens, and its model "
                f"only {num_embedded}: save the tokenizer that the model was trained with."
            )
        is_reranker = head == "regression" and model.config.num_labels == 1
        if given_prompts and head != "vector" and not is_reranker:
            raise ModelError(
                "Only a model of vectors or a classifier with one output takes a prompt. Leave "
                "out --prompt."
            )
        prompts = load_prompts(source, given_prompts or {})
        if head != "vector":
            return cls(source, model, tokenizer, head, prompts)
        modules = load_modules(source, tokenizer, model.config.hidden_size, prompts)
        model.add_module("vector_head", modules.head.eval().requires_grad_(False))
        if modules.head.output == "logits":
            model.config.num_labels = modules.head.dimensions
            head = _label_head(model.config)
        return cls(source, model, tokenizer, head, prompts, modules)

    @property
    def family(self) -> EncoderFamily:
        return family_of(self.model.config)

    @property
    def is_given_segments(self) -> bool:
        """sentence-transformers gives its encoder only the inputs that the tokenizer names."""
        return not self.modules or "token_type_ids" in self.tokenizer.model_input_names


def _check_before_weights(source: CheckpointFiles) -> None:
    """Early fine-tuned encoders kept their base's class name, but say that they have labels."""
    config = load_config(source)
    declared, can_generate = " ".join(config.architectures or ()), family_of(config).can_generate
    fields, _ = PreTrainedConfig.get_config_dict(source.folder)
    is_tuned = any(map(fields.get, ("id2label", "num_labels", "_num_labels", "finetuning_task")))
    may_have_head = (is_tuned and not can_generate) or source.modules or source.has_adapter
    if _UNTUNED.search(declared) and not (may_have_head or family_of(config).is_causal):
        raise no_head(source, declared, can_generate)


def _load_model(source: CheckpointFiles, config: PreTrainedConfig) -> tuple[PreTrainedModel, Head]:
    """The weights decide which head there is; the config's class name only says where to start."""
    family, declared = family_of(config), " ".join(config.architectures or ())
    heads: list[Head] = [_label_head(config), "span", "beam"]
    if "QuestionAnswering" in declared:
        heads.reverse()
    if "TokenClassification" in declared or "MultipleChoice" in declared:
        heads.clear()  # their heads have a classifier's names and another meaning
    if "TokenClassification" in declared or not declared:
        heads.append("multi_label_tokens" if _label_head(config) == "multi_label" else "tokens")
    if family.is_causal and "ForCausalLM" in declared:
        heads = ["language"]
    is_scored = any(each.kind == "LogitScore" for each in source.modules)  # by its next token
    if source.modules and not (is_scored and "language" in heads):
        # A reranker lists modules too, and declares its head.
        has_head = "Classification" in declared or "QuestionAnswering" in declared
        heads = [*heads, "vector"] if has_head else ["vector"]

    for head in [each for each in heads if family.offers(each, config)]:
        model, new = load_weights(family.classes[head], source.name, source.folder, config)
        if not new or head == "vector":  # which has no use for BERT's pooler
            return model.eval().requires_grad_(False), head
    raise no_head(source, declared or config.model_type, family.can_generate)


def _label_head(config: PreTrainedConfig) -> Head:
    if config.problem_type == "multi_label_classification":
        return "multi_label"
    if config.problem_type == "regression" or config.num_labels == 1:
        return "regression"
    return "single_label"
