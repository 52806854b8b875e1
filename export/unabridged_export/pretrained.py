"""A checkpoint's config and its tokenizer, loaded or refused with the cause."""

from pathlib import Path

from transformers import (
    CONFIG_MAPPING,
    AutoConfig,
    AutoTokenizer,
    PreTrainedConfig,
    TokenizersBackend,
)

from unabridged_client.errors import ModelError
from unabridged_export.families import family_of
from unabridged_export.source import CheckpointFiles


def load_config(source: CheckpointFiles) -> PreTrainedConfig:
    if not (source.folder / "config.json").is_file():
        raise ModelError(
            f"{source.name} has no config.json, so it is not a checkpoint: give the folder that "
            "`save_pretrained` wrote."
        )
    try:
        fields, _ = PreTrainedConfig.get_config_dict(source.folder)
        if any(name.startswith("AutoModel") for name in fields.get("auto_map", ())):
            raise ModelError(
                f"{source.name} needs code of its own, and Unabridged runs no remote code: use a "
                "checkpoint of an architecture that transformers includes."
            )
        if (kind := fields.get("model_type")) and kind not in CONFIG_MAPPING:
            raise ModelError(
                f"{source.name} is a {kind} model, which this release of transformers does not "
                "know: upgrade transformers, or use another checkpoint."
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


def load_tokenizer(source: CheckpointFiles) -> TokenizersBackend:
    cure = "save it beside the model with `tokenizer.save_pretrained`."
    try:
        tokenizer = AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False)
    except Exception as error:  # the tokenizers library raises bare Exception
        raise ModelError(f"Cannot load the tokenizer of {source.name} ({error}): {cure}") from error
    # Without its files, transformers makes up a tokenizer that knows only the special tokens.
    names = {"tokenizer.json", *tokenizer.vocab_files_names.values()}
    if not any(Path(source.folder, name).is_file() for name in names):
        raise ModelError(f"{source.name} has no tokenizer files: {cure}")
    if not isinstance(tokenizer, TokenizersBackend):
        raise ModelError(
            f"The {type(tokenizer).__name__} of {source.name} gives no character offsets: use a "
            "checkpoint with a tokenizer.json."
        )
    return tokenizer


def no_head(source: CheckpointFiles, kind: str, can_generate: bool) -> ModelError:
    why = "text generation is out of scope" if can_generate else "its answers would be random"
    return ModelError(
        f"{source.name} ({kind}) has no trained head for classification, token labelling or "
        f"question answering, and {why}: give it one with `unabridged finetune`, or use a "
        "checkpoint that has one."
    )
