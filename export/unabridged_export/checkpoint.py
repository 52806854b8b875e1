"""A Hugging Face checkpoint, loaded with its trained head or refused with the cause."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    TokenizersBackend,
    XLNetForQuestionAnswering,
)

from unabridged_export.source import CheckpointFiles, fetch
from unabridged_model.bundle.manifest import Head
from unabridged_model.errors import ModelError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    source: CheckpointFiles
    model: PreTrainedModel
    tokenizer: TokenizersBackend
    head: Head

    @classmethod
    def load(cls, name: str) -> "Checkpoint":
        """Load a folder or a hub id. No code that comes with it is run."""
        source = fetch(name)
        log.info("Loading %s", source.name)
        config = load_config(source)
        tokenizer = load_tokenizer(source)
        model, head = _load_model(source, config)
        num_embedded = model.get_input_embeddings().weight.shape[0]  # type: ignore[index]
        if tokenizer.vocab_size > num_embedded:
            raise ModelError(
                f"The tokenizer of {source.name} has {tokenizer.vocab_size} tokens, and its model "
                f"only {num_embedded}. Save the tokenizer that the model was trained with."
            )
        return cls(source, model, tokenizer, head)

    @property
    def is_xlnet(self) -> bool:
        return self.model.config.model_type == "xlnet"

    @property
    def takes_segments(self) -> bool:
        # XLNet was trained with segments, though its tokenizer now gives them only on request.
        return self.is_xlnet or "token_type_ids" in self.tokenizer.model_input_names

    @property
    def num_positions(self) -> int | None:
        """The longest window that the model can read, if there is one."""
        limit: int = getattr(self.model.config, "max_position_embeddings", -1)
        if limit <= 0:
            return None
        embeddings = getattr(self.model.base_model, "embeddings", None)
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        return limit if padding is None else limit - int(padding) - 1  # RoBERTa counts on from it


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
    is_encoder = type(config) in _encoder_configs() and not config.is_encoder_decoder
    if not is_encoder and config.model_type != "bart":  # the usual model for zero-shot labels
        raise ModelError(
            f"{source.name} is a {config.model_type} model, and Unabridged serves encoders. Use "
            "XLNet or a model of the BERT family."
        )
    return config


def _encoder_configs() -> set[type]:
    return {*transformers.MODEL_FOR_MASKED_LM_MAPPING.keys(), transformers.XLNetConfig}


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
    loaders: list[tuple[Any, Head]] = [
        (AutoModelForSequenceClassification, _label_head(config)),
        (AutoModelForQuestionAnswering, "span"),
    ]
    if config.model_type == "xlnet":
        loaders.append((XLNetForQuestionAnswering, "beam"))
    declared = " ".join(config.architectures or ())
    if "QuestionAnswering" in declared:
        loaders.reverse()
    if "TokenClassification" in declared or "MultipleChoice" in declared:
        loaders.clear()  # their heads have a classifier's names and another meaning
    if "TokenClassification" in declared or not declared:
        is_multi_label = config.problem_type == "multi_label_classification"
        loaders.append(
            (AutoModelForTokenClassification, "multi_label_tokens" if is_multi_label else "tokens")
        )

    for loader, head in loaders:
        try:
            model, report = loader.from_pretrained(
                source.folder,
                config=config,
                dtype=torch.float32,
                output_loading_info=True,
                trust_remote_code=False,
            )
        except Exception as error:  # safetensors, torch and transformers each have their own
            raise ModelError(f"Cannot load the weights of {source.name}: {error}") from error
        if not report["missing_keys"]:
            return model.eval().requires_grad_(False), head
    raise ModelError(
        f"{source.name} ({declared or config.model_type}) has no trained head for classification, "
        "token labelling or question answering, or lacks other weights, so its answers would be "
        "random. Fine-tune it first, or use a checkpoint that was."
    )


def _label_head(config: PreTrainedConfig) -> Head:
    if config.problem_type == "multi_label_classification":
        return "multi_label"
    if config.problem_type == "regression" or config.num_labels == 1:
        return "regression"
    return "single_label"
