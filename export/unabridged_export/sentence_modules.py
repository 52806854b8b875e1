"""What sentence-transformers saves around an encoder: pooling, further layers and prompts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import torch
from pydantic import BaseModel, PositiveInt, TypeAdapter, ValidationError, model_validator
from tokenizers import normalizers
from torch import nn
from transformers import TokenizersBackend
from transformers.modeling_utils import load_state_dict

from unabridged_client.errors import ModelError
from unabridged_export.known_prompts import known_prompts
from unabridged_export.source import CheckpointFiles, ModuleEntry
from unabridged_model.networks.vector_head import Dense, Normalise, PoolingMode, VectorHead

Settings = TypeVar("Settings", bound=BaseModel)

_MODEL_FILE = "config_sentence_transformers.json"
_KINDS = ("Transformer", "Pooling", "Dense", "LayerNorm", "Normalize", "Dropout")
_OLDER_MODES: dict[str, PoolingMode] = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid", "LeakyReLU", "ELU", "Mish")


class _ModelSettings(BaseModel):
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None
    truncate_dim: PositiveInt | None = None


class _EncoderSettings(BaseModel):
    transformer_task: Literal["feature-extraction"] = "feature-extraction"
    module_output_name: Literal["token_embeddings"] = "token_embeddings"
    max_seq_length: PositiveInt | None = None
    do_lower_case: bool = False


class _PoolingSettings(BaseModel):
    pooling_mode: list[PoolingMode]
    include_prompt: bool = True

    @model_validator(mode="before")
    @classmethod
    def _list_modes(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        older = [mode for flag, mode in _OLDER_MODES.items() if fields.get(flag)]
        modes = fields.get("pooling_mode") or older or "mean"
        return fields | {"pooling_mode": [modes] if isinstance(modes, str) else modes}


class _LayerSettings(BaseModel):
    module_input_name: Literal["sentence_embedding"] = "sentence_embedding"
    module_output_name: Literal["sentence_embedding", "scores"] | None = None


class _DenseSettings(_LayerSettings):
    out_features: PositiveInt
    bias: bool = True
    activation_function: str = "torch.nn.Tanh"
    use_residual: bool = False


@dataclass(frozen=True)
class Prompts:
    texts: Mapping[str, str] = field(default_factory=dict)  # by name
    default: str | None = None  # the name of one


@dataclass(frozen=True)
class SentenceModules:
    head: VectorHead
    is_normalised: bool
    max_length: int  # tokens
    prompt_lengths: dict[str, int]


def load_prompts(source: CheckpointFiles, given: Mapping[str, str]) -> Prompts:
    """Those that the checkpoint saved, or else those that it is known by, and then the user's."""
    model = _read(source.root / _MODEL_FILE, _ModelSettings)
    if model.default_prompt_name not in (None, *model.prompts):
        raise ModelError(
            f"The default prompt of {source.name}, {model.default_prompt_name!r}, is not among its "
            f"prompts. Correct its {_MODEL_FILE}."
        )
    saved = {name: text or "" for name, text in model.prompts.items()}
    known = known_prompts(source.name) if source.modules and not any(saved.values()) else {}
    return Prompts({**saved, **known, **given}, model.default_prompt_name)


def load_modules(
    source: CheckpointFiles, tokenizer: TokenizersBackend, width: int, prompts: Prompts
) -> SentenceModules:
    """`width` is that of the encoder's states. The tokenizer is made to lower case if it must."""
    modules = [each for each in source.modules if each.kind != "Dropout"]
    check_kinds(source)
    _check_order(source, modules)
    file = source.folder / "sentence_bert_config.json"
    encoder = _read(next(source.folder.glob("sentence_*_config.json"), file), _EncoderSettings)
    pooling = _read(modules[1].folder / "config.json", _PoolingSettings, is_needed=True)
    model = _read(source.root / _MODEL_FILE, _ModelSettings)
    outputs = [
        _read(x.folder / "config.json", _LayerSettings).module_output_name for x in modules[2:]
    ]
    is_scored = "scores" in outputs
    if "scores" in outputs[:-1] or (is_scored and not pooling.include_prompt):
        raise ModelError(
            f"{source.name} gives scores before its last module, or pools without its prompt. "
            "Neither is supported in a CrossEncoder."
        )
    if encoder.do_lower_case:
        backend = tokenizer.backend_tokenizer
        own = [] if backend.normalizer is None else [backend.normalizer]
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])

    width *= len(pooling.pooling_mode)
    layers = []
    for module in modules[2:]:
        layers.append(_layer(module, width))
        width = layers[-1](torch.zeros(1, width)).shape[1]
    dimensions = min(width, model.truncate_dim or width)
    num_leading = tokenizer("a").sequence_ids().index(0)
    # As that library counts: a prompt on its own, less a special token at its end.
    encoded = {name: tokenizer.encode(text) for name, text in prompts.texts.items() if text}
    specials = tokenizer.all_special_ids
    lengths = {name: len(ids) - (ids[-1] in specials) for name, ids in encoded.items() if ids}
    head = VectorHead(
        pooling.pooling_mode,
        layers,
        dimensions,
        pooling.include_prompt,
        num_leading,
        "logits" if is_scored else "vector",
    )
    return SentenceModules(
        head,
        is_normalised=modules[-1].kind == "Normalize" and dimensions == width,
        max_length=encoder.max_seq_length or tokenizer.model_max_length,
        prompt_lengths={} if pooling.include_prompt else lengths,
    )


def check_kinds(source: CheckpointFiles) -> None:
    for module in source.modules:
        if module.kind not in _KINDS:
            raise ModelError(
                f"{source.name} has a {module.kind} module, which is not supported. Those that "
                f"are: {', '.join(_KINDS)}, as sentence-transformers itself defines them."
            )


def _check_order(source: CheckpointFiles, modules: list[ModuleEntry]) -> None:
    kinds = [each.kind for each in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or {"Transformer", "Pooling"} & {*kinds[2:]}:
        raise ModelError(
            f"The modules of {source.name} are {', '.join(kinds)}. Unabridged needs one "
            "Transformer and then one Pooling, before any others."
        )


def _layer(module: ModuleEntry, width: int) -> nn.Module:
    file = module.folder / "config.json"
    if module.kind == "Normalize":
        return Normalise()
    if module.kind == "LayerNorm":
        norm = nn.LayerNorm(width)
        _load_weights(nn.ModuleDict({"norm": norm}), module.folder)
        return norm
    settings = _read(file, _DenseSettings, is_needed=True)
    package, _, name = settings.activation_function.rpartition(".")
    if not package.startswith("torch.nn") or name not in _ACTIVATIONS:
        raise ModelError(
            f"The activation {settings.activation_function} in {file} is not supported. Those that "
            f"are: torch's {', '.join(_ACTIVATIONS)}."
        )
    linear = nn.Linear(width, settings.out_features, settings.bias)
    dense = Dense(linear, getattr(nn, name)(), settings.use_residual)
    _load_weights(dense, module.folder)
    return dense


def _load_weights(layer: nn.Module, folder: Path) -> None:
    safe, older = folder / "model.safetensors", folder / "pytorch_model.bin"
    file = older if older.exists() and not safe.exists() else safe
    try:
        layer.load_state_dict(load_state_dict(str(file), weights_only=True))
    except Exception as error:  # safetensors and torch each have their own
        raise ModelError(f"Cannot load the weights in {file}: {error}") from error


def _read(file: Path, kind: type[Settings], is_needed: bool = False) -> Settings:
    try:
        text = file.read_text("utf-8-sig") if is_needed or file.exists() else "{}"
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        raise ModelError(f"Cannot use {file}: {cause}.") from error
    except (OSError, UnicodeDecodeError) as error:
        raise ModelError(f"Cannot read {file}: {error}") from error
