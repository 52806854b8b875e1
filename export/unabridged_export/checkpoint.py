"""A Hugging Face checkpoint, loaded with its trained head or refused with the cause."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from transformers import (
    AutoConfig,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    TokenizersBackend,
)

from unabridged_export.families import family_of
from unabridged_export.families.encoder import EncoderFamily
from unabridged_export.sentence_modules import SentenceModules, check_kinds, load_modules
from unabridged_export.source import CheckpointFiles, fetch
from unabridged_model.bundle.manifest import Head
from unabridged_model.errors import ModelError
from unabridged_model.training.base import load_weights

_UNTUNED = re.compile("ForMaskedLM|ForCausalLM|ForPreTraining|LMHeadModel")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    source: CheckpointFiles
    model: PreTrainedModel
    tokenizer: TokenizersBackend
    head: Head
    modules: SentenceModules | None = None  # of a model that gives vectors

    @classmethod
    def load(cls, name: str) -> "Checkpoint":
        """Load a folder or a hub id. No code that comes with it is run."""
        source = fetch(name, _check_before_weights)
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
                f"only {num_embedded}. Save the tokenizer that the model was trained with."
            )
        if head != "vector":
            return cls(source, model, tokenizer, head)
        modules = load_modules(source, tokenizer, model.config.hidden_size)
        model.add_module("vector_head", modules.head.eval().requires_grad_(False))
        return cls(source, model, tokenizer, head, modules)

    @property
    def family(self) -> EncoderFamily:
        return family_of(self.model.config)

    @property
    def is_given_segments(self) -> bool:
        """sentence-transformers gives its encoder only the inputs that the tokenizer names."""
        return self.head != "vector" or "token_type_ids" in self.tokenizer.model_input_names


def load_config(source: CheckpointFiles) -> PreTrainedConfig:
    if not (source.folder / "config.json").is_file():
        raise ModelError(
            f"{source.name} has no config.json, so it is not a checkpoint. Give the folder that "
            "`save_pretrained` wrote."
        )
    try:
        fields, _ = PreTrainedConfig.get_config_dict(source.folder)
        if any(name.startswith("AutoModel") for name in fields.get("auto_map", ())):
            raise ModelError(
                f"{source.name} needs code of its own, and Unabridged runs no remote code. Use a "
                "checkpoint of an architecture that transformers includes."
            )
        config: PreTrainedConfig = AutoConfig.from_pretrained(
            source.folder, trust_remote_code=False
        )
    except ModelError:
        raise
    except Exception as error:  # a wrong field can raise nearly anything
        raise ModelError(f"Cannot use the config.json of {source.name}: {error}") from error
    family_of(config)  # or it is refused, before any weights are loaded
    return config


def _check_before_weights(source: CheckpointFiles) -> None:
    """Early fine-tuned checkpoints kept their base's class name, but say that they have labels."""
    declared = " ".join(load_config(source).architectures or ())
    fields, _ = PreTrainedConfig.get_config_dict(source.folder)
    is_tuned = any(map(fields.get, ("id2label", "num_labels", "_num_labels", "finetuning_task")))
    if _UNTUNED.search(declared) and not (is_tuned or source.modules):
        raise _no_head(source, declared)


def _no_head(source: CheckpointFiles, kind: str) -> ModelError:
    return ModelError(
        f"{source.name} ({kind}) has no trained head for classification, token labelling or "
        "question answering, so its answers would be random. Fine-tune it first, or use a "
        "checkpoint that was."
    )


def load_tokenizer(source: CheckpointFiles) -> TokenizersBackend:
    cure = "Save it beside the model with `tokenizer.save_pretrained`."
    try:
        tokenizer = AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False)
    except Exception as error:  # the tokenizers library raises bare Exception
        raise ModelError(f"Cannot load the tokenizer of {source.name}: {error}. {cure}") from error
    # Without its files, transformers makes up a tokenizer that knows only the special tokens.
    names = {"tokenizer.json", *tokenizer.vocab_files_names.values()}
    if not any(Path(source.folder, name).is_file() for name in names):
        raise ModelError(f"{source.name} has no tokenizer files. {cure}")
    if not isinstance(tokenizer, TokenizersBackend):
        raise ModelError(
            f"The {type(tokenizer).__name__} of {source.name} gives no character offsets. Use a "
            "checkpoint with a tokenizer.json."
        )
    return tokenizer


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
    if source.modules:  # a reranker lists modules too, and declares its head
        has_head = "Classification" in declared or "QuestionAnswering" in declared
        heads = [*heads, "vector"] if has_head else ["vector"]

    for head in [each for each in heads if family.offers(each, config)]:
        model, new = load_weights(family.classes[head], source.name, source.folder, config)
        if not new or head == "vector":  # which has no use for BERT's pooler
            return model.eval().requires_grad_(False), head
    raise _no_head(source, declared or config.model_type)


def _label_head(config: PreTrainedConfig) -> Head:
    if config.problem_type == "multi_label_classification":
        return "multi_label"
    if config.problem_type == "regression" or config.num_labels == 1:
        return "regression"
    return "single_label"
