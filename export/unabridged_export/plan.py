"""The manifest of a bundle to be: the checkpoint's own template, and a layout that fits it."""

from itertools import groupby
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError

from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.frames import frames_of
from unabridged_export.sentence_modules import SentenceModules
from unabridged_model.bundle.manifest import NO_TOKEN, Manifest, Pooling, Slot
from unabridged_model.runtime.layout import Layout

OVERLAP = 128


class LayoutSettings(BaseModel, frozen=True):
    """What the user asks for, or a checkpoint records under `unabridged` in its config."""

    format: Literal[1] = 1
    window: int | None = None
    overlap: int | None = None
    memory: int | None = None
    question_first: bool = False
    pooling: Pooling | None = None
    reach: NonNegativeInt | None = None  # 0 for none
    keep_layout: bool | None = None


def plan(checkpoint: Checkpoint, asked: LayoutSettings) -> Manifest:
    settings = _recorded(checkpoint).model_copy(update=asked.model_dump(exclude_defaults=True))
    config, tokenizer, family = checkpoint.model.config, checkpoint.tokenizer, checkpoint.family
    is_qa = checkpoint.head in ("span", "beam")
    if settings.question_first and not is_qa:
        raise ModelError("This model takes no question. Leave out --question-first.")
    if not is_qa:
        template = _template(checkpoint, "document")
    elif family.is_document_first and not settings.question_first:
        template = _template(checkpoint, "document", "question")
    else:
        template = _template(checkpoint, "question", "document")
    if family.needs_special_tokens and not any(isinstance(slot.part, int) for slot in template):
        raise ModelError(
            f"The tokenizer of {checkpoint.source.name} adds no special tokens, and an encoder's "
            "head needs them: save the tokenizer that the model was trained with."
        )
    names: dict[Any, str] = config.id2label or {}
    is_language = checkpoint.head == "language"
    labels = () if is_qa or is_language else tuple(str(names[number]) for number in sorted(names))
    null = template[-1 if family.is_document_first else 0].part
    window = _window(checkpoint, settings)
    memory = _memory(checkpoint, settings, window)
    overlap = 0 if family.is_causal and memory else min(OVERLAP, window // 4)
    prompts = checkpoint.prompts
    default_prompt = prompts.texts[prompts.default] if prompts.default else ""
    takes_prompts = checkpoint.head == "vector" or (
        checkpoint.head == "regression" and len(labels) == 1
    )
    if default_prompt and not (takes_prompts or is_language):
        raise ModelError(
            f"{checkpoint.source.name} has a default prompt, which is supported only for vectors "
            "and reranking. To do without it, remove `default_prompt_name` from its "
            "config_sentence_transformers.json."
        )
    manifest = Manifest(
        source=checkpoint.source.name,
        revision=checkpoint.source.revision,
        merged_into=checkpoint.source.merged_into,
        architecture=config.model_type,
        head=checkpoint.head,
        labels=labels,
        pooling=settings.pooling or "mean",
        reach=settings.reach or None,
        is_single_logit=len(labels) == 1 and config.problem_type != "regression",
        prompts=dict(prompts.texts) if takes_prompts else {},
        default_prompt=prompts.default if takes_prompts else None,
        template=template,
        pair_template=_template(checkpoint, "document", "question") if labels else (),
        frames=frames_of(tokenizer, default_prompt) if is_language else {},
        cls_id=null if isinstance(null, int) else NO_TOKEN,
        pad_id=tokenizer.pad_token_id or 0,
        unknown_id=tokenizer.unk_token_id,
        keep_layout=family.is_causal if settings.keep_layout is None else settings.keep_layout,
        is_causal=family.is_causal,
        window=window,
        overlap=overlap if settings.overlap is None else settings.overlap,
        memory=memory,
        memory_layers=config.num_hidden_layers if memory else 0,
        memory_width=family.memory_width(config) if memory else 0,
    )
    if checkpoint.modules and checkpoint.head == "vector":
        manifest = _for_vectors(manifest, checkpoint.modules, family.is_document_first)
    _check_step(manifest)
    return manifest


def _for_vectors(manifest: Manifest, modules: SentenceModules, is_document_first: bool) -> Manifest:
    """A prompt is the start of the text, so its slot is just before the document's."""
    if manifest.memory and is_document_first and any(manifest.prompts.values()):
        raise ModelError(
            f"{manifest.source} has prompts, which would stand between memory and the document. "
            "Use --memory 0."
        )
    template = list(manifest.template)
    place = [slot.part for slot in template].index("document")
    template.insert(place, Slot(part="question", segment=template[place].segment))
    fields = {
        "labels": (),
        "is_single_logit": False,
        "template": tuple(template),
        "pair_template": (),
        "dimensions": modules.head.dimensions,
        "is_normalised": modules.is_normalised,
        "prompt_lengths": modules.prompt_lengths,
    }
    return manifest.model_copy(update=fields)


def _recorded(checkpoint: Checkpoint) -> LayoutSettings:
    recorded = getattr(checkpoint.model.config, "unabridged", None) or {}
    try:
        settings = LayoutSettings.model_validate(recorded)
    except ValidationError as error:
        raise ModelError(
            f'Correct the "unabridged" settings in the config.json of {checkpoint.source.name}: '
            f"{error}"
        ) from error
    if recorded and settings.keep_layout is None:  # trained by a release that did not fold
        return settings.model_copy(update={"keep_layout": True})
    return settings


def _template(checkpoint: Checkpoint, *parts: Literal["document", "question"]) -> tuple[Slot, ...]:
    """Read the template off what the tokenizer makes of one text, or of two."""
    encoding = checkpoint.tokenizer(*["a"] * len(parts), return_token_type_ids=True)
    takes_segments = (
        checkpoint.family.takes_segments(checkpoint.model) and checkpoint.is_given_segments
    )
    slots = (
        Slot(part=token if text is None else parts[text], segment=segment if takes_segments else 0)
        for token, segment, text in zip(
            encoding["input_ids"], encoding["token_type_ids"], encoding.sequence_ids(), strict=True
        )
    )
    template: list[Slot] = []
    for slot, run in groupby(slots):  # a text is one slot, whatever number of tokens it made
        template += run if isinstance(slot.part, int) else [slot]
    return tuple(template)


def _window(checkpoint: Checkpoint, settings: LayoutSettings) -> int:
    limit = checkpoint.family.num_positions(checkpoint.model)
    if settings.window is None:
        default = checkpoint.family.default_window
        trained = checkpoint.modules.max_length if checkpoint.modules else default
        return min(default, limit or default, trained)
    if limit and settings.window > limit:
        raise ModelError(
            f"A window of {settings.window} tokens is beyond the {limit} positions of "
            f"{checkpoint.source.name}. Use --window {limit} or less; documents of any length "
            "are still read whole."
        )
    return settings.window


def _memory(checkpoint: Checkpoint, settings: LayoutSettings, window: int) -> int:
    family, limit = checkpoint.family, checkpoint.family.num_positions(checkpoint.model)
    if settings.memory is None:
        modules = checkpoint.modules
        is_last = family.is_causal and modules and list(modules.head.modes) == ["lasttoken"]
        if settings.question_first or (modules and not is_last):
            return 0
        return min(family.default_memory, limit - window) if limit else family.default_memory
    if settings.memory < 0:
        raise ModelError(f"Memory cannot be {settings.memory} tokens. Use 0 for none.")
    if settings.memory and not family.takes_memory:
        raise ModelError(
            f"A {checkpoint.model.config.model_type} model cannot use memory: that takes relative "
            "positions, as in XLNet, ModernBERT or Llama. Use --memory 0; windows still overlap."
        )
    if limit and window + settings.memory > limit:
        raise ModelError(
            f"A window of {window} and a memory of {settings.memory} are together beyond the "
            f"{limit} positions of {checkpoint.source.name}. Use --memory {limit - window} or less."
        )
    if settings.memory and settings.question_first and family.is_document_first:
        raise ModelError(
            "With --question-first the question would stand between memory and the document. "
            "Use --memory 0."
        )
    return settings.memory


def _check_step(manifest: Manifest) -> None:
    room = Layout(manifest, question=(0,) if manifest.task == "qa" else ()).room
    if room < 1:
        raise ModelError(
            f"A window of {manifest.window} tokens leaves no room for the document. Use a larger "
            "--window."
        )
    if not 0 <= manifest.overlap < room:
        raise ModelError(
            f"An overlap of {manifest.overlap} tokens leaves no step forward: a window of "
            f"{manifest.window} has room for {room} of the document. Use an --overlap from 0 to "
            f"{room - 1}, or a larger --window."
        )
