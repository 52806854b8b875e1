"""A PEFT adapter, such as a LoRA, merged into its base: from then on it is a plain checkpoint."""

import logging
import shutil
import weakref
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import torch
from torch import Tensor, nn

from unabridged_client.errors import ModelError
from unabridged_export.families import family_of
from unabridged_export.pretrained import load_config, load_tokenizer, no_head
from unabridged_export.source import ADAPTER_FILE, SMALL_FILES, WEIGHTS, CheckpointFiles, fetch
from unabridged_model.bundle.manifest import Head
from unabridged_model.training.base import load_weights

log = logging.getLogger(__name__)

_PREFIX = "base_model.model."  # of each name in an adapter's weights
# By an adapter's task type or, if it has none, by the end of its model's class name.
_HEADS: dict[tuple[str, str], Head] = {
    ("SEQ_CLS", "SequenceClassification"): "single_label",
    ("TOKEN_CLS", "TokenClassification"): "tokens",
    ("QUESTION_ANS", "QuestionAnswering"): "span",
    ("CAUSAL_LM", "ForCausalLM"): "language",
}


def merged(source: CheckpointFiles) -> CheckpointFiles:
    """A source without an adapter stays as it is."""
    if not source.has_adapter:
        return source
    if any(any(source.folder.glob(pattern)) for pattern in WEIGHTS):
        return _without_adapter(source)
    settings = _settings(source)
    if not any(source.folder.glob("adapter_model.*")):  # peft would look for them on the hub
        raise ModelError(
            f"{source.name} has no adapter_model.safetensors: give the whole folder that "
            "`save_pretrained` wrote."
        )
    base = _base(source, settings)
    log.info("Merging %s into %s", source.name, base.name)
    config = load_config(source if (source.folder / "config.json").is_file() else base)
    has_tokenizer = any(source.folder.glob("tokenizer*.json"))
    tokenizer = load_tokenizer(source if has_tokenizer else base)
    pooled = source if source.modules else base
    head = _head(source, settings, config, has_modules=bool(pooled.modules))
    try:
        model = _merge(source, base, config, head, len(tokenizer))
    except ModelError:
        raise
    except Exception as error:  # peft, safetensors and torch each have their own
        raise _misfit(source, base, " ".join(str(error).split())[:200].rstrip(".")) from error

    whole = _temporary(replace(source, merged_into=base.pinned_name))
    try:
        if head == "vector":
            _copy_modules(pooled, whole.root)
        model.save_pretrained(whole.folder)
        tokenizer.save_pretrained(whole.folder)
    except Exception as error:  # safetensors has its own for a full disk
        raise ModelError(
            f"Cannot write the merged model to {whole.root} ({error}): set TMPDIR to a folder with "
            "room for it."
        ) from error
    return whole


def _settings(source: CheckpointFiles) -> Any:
    from peft import PeftConfig  # it takes a second to import

    try:
        settings: Any = PeftConfig.from_pretrained(str(source.folder))
    except Exception as error:  # a wrong field can raise nearly anything
        raise ModelError(f"Cannot use the {ADAPTER_FILE} of {source.name}: {error!r}") from error
    if settings.task_type == "SEQ_2_SEQ_LM":
        raise no_head(source, f"a {settings.task_type} adapter", can_generate=True)
    if settings.is_prompt_learning:
        raise ModelError(
            f"{source.name} is an adapter of learned prompts, which cannot be merged into weights: "
            "train a LoRA instead."
        )
    return settings


def _base(source: CheckpointFiles, settings: Any) -> CheckpointFiles:
    cure = f"correct base_model_name_or_path in its {ADAPTER_FILE}"
    if not (name := settings.base_model_name_or_path):
        raise ModelError(f"{source.name} does not name its base: {cure}.")
    if settings.revision and not Path(name).expanduser().is_dir():
        name = f"{name}@{settings.revision}"
    try:
        base = fetch(name, load_config)
        load_config(base)
    except ModelError as error:
        raise ModelError(f"The base of {source.name} cannot be used, so {cure}: {error}") from error
    return _without_adapter(base) if base.has_adapter else base


def _head(source: CheckpointFiles, settings: Any, config: Any, has_modules: bool) -> Head:
    saved_from = (settings.auto_mapping or {}).get("base_model_class")
    declared = settings.task_type or saved_from or " ".join(config.architectures or ())
    family = family_of(config)
    for names, head in _HEADS.items():
        is_pooled = head == "language" and has_modules
        if declared.endswith(names) and family.offers(head, config) and not is_pooled:
            return head
    if not has_modules:
        raise no_head(source, "an adapter", family.can_generate)
    return "vector"


def _merge(
    source: CheckpointFiles, base: CheckpointFiles, config: Any, head: Head, num_tokens: int
) -> Any:
    from peft import PeftModel, get_peft_model_state_dict, load_peft_weights

    kind, weights = family_of(config).classes[head], load_peft_weights(str(source.folder), "cpu")
    if head in ("single_label", "tokens"):
        _count_labels(source, kind, config, weights)
    # The adapter's config may count tokens that it added. The base's weights know nothing of them.
    config.vocab_size, num_rows = load_config(base).vocab_size, config.vocab_size
    model, new = load_weights(kind, base.name, base.folder, config)
    if head != "vector" and (lost := sorted(key for key in new if _PREFIX + key not in weights)):
        raise ModelError(
            f"Neither {source.name} nor its base holds {lost[0]}, so its answers would be random: "
            "train it again with that layer among its modules_to_save."
        )
    if max(num_rows, num_tokens) > config.vocab_size:
        model.resize_token_embeddings(max(num_rows, num_tokens))
    adapted = PeftModel.from_pretrained(model, str(source.folder), torch_device="cpu")
    # peft passes over weights that have no place, and places that have no weights.
    places = get_peft_model_state_dict(adapted, save_embedding_layers=False).keys()
    if strays := sorted((places ^ weights.keys()) - adapted.state_dict().keys()):
        raise _misfit(source, base, f"only one of them has {strays[0].removeprefix(_PREFIX)}")
    return adapted.merge_and_unload()


def _count_labels(
    source: CheckpointFiles, kind: Any, config: Any, weights: dict[str, Tensor]
) -> None:
    """An adapter records no labels, so only its last layer's shape says how many there are."""
    with torch.device("meta"):
        layers = kind.from_config(config).named_modules()
    last = [name for name, layer in layers if isinstance(layer, nn.Linear)][-1]
    rows = weights.get(f"{_PREFIX}{last}.weight")
    if rows is not None and len(rows) != config.num_labels:
        config.num_labels, config.problem_type = len(rows), None
    if config.id2label[0] == "LABEL_0" and config.num_labels > 1:
        log.warning(
            "%s does not name its labels. Save their names beside it, with "
            "`model.config.save_pretrained`.",
            source.name,
        )


def _misfit(source: CheckpointFiles, base: CheckpointFiles, cause: str) -> ModelError:
    return ModelError(
        f"{source.name} cannot be merged into {base.name} ({cause}): check that its {ADAPTER_FILE} "
        "names the base that it was trained on."
    )


def _copy_modules(source: CheckpointFiles, root: Path) -> None:
    """What sentence-transformers saved around the encoder."""
    for pattern in ("modules.json", "config_sentence_transformers.json"):
        for file in source.root.glob(pattern):
            shutil.copyfile(file, root / file.name)
    for module in source.modules:
        copy = root / module.folder.relative_to(source.root)
        copy.mkdir(parents=True, exist_ok=True)
        is_encoder = module.folder == source.folder
        for pattern in ["sentence_*_config.json"] if is_encoder else SMALL_FILES + WEIGHTS:
            for file in module.folder.glob(pattern):
                shutil.copyfile(file, copy / file.name)


def _without_adapter(source: CheckpointFiles) -> CheckpointFiles:
    """Transformers would apply the adapter to weights that may have it merged in already."""
    log.warning("%s has whole weights, so the adapter beside them is not used.", source.name)
    whole = _temporary(source)
    _copy_modules(source, whole.root)
    for file in source.folder.iterdir():
        if file.name != ADAPTER_FILE and not (whole.folder / file.name).exists():
            (whole.folder / file.name).symlink_to(file.resolve())
    return whole


def _temporary(source: CheckpointFiles) -> CheckpointFiles:
    """The same source in an empty folder, which lasts as long as the result does."""
    copy = replace(source, root=Path(mkdtemp(prefix="unabridged-")))
    weakref.finalize(copy, shutil.rmtree, copy.root, ignore_errors=True)
    return copy
