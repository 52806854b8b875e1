"""The checkpoint that a run starts from."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Protocol

import torch
from torch import nn
from transformers import TokenizersBackend

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import TOKENIZER_FILE, Bundle
from unabridged_model.bundle.manifest import Head, Manifest
from unabridged_model.text.tokens import plain_definition
from unabridged_model.training.learners import Learner

Layouts = dict[str, Any]  # any of window, overlap, memory, pooling, reach and keep_layout
Planner = Callable[[Any, TokenizersBackend, Head, Layouts], Manifest]

_HEAD = re.compile("pooler|^qa_outputs")  # parts of heads that lie within a base model


class Family(Protocol):
    """What training asks of an architecture. Export's `EncoderFamily` says what each means."""

    default_memory: ClassVar[int]
    language: ClassVar[Any]
    has_permutation_loss: ClassVar[bool]
    classes: ClassVar[Mapping[Head, Any]]

    @property
    def layer_parts(self) -> str: ...

    def offers(self, head: Head, config: Any) -> bool: ...

    def network(self, model: Any, manifest: Manifest) -> Learner: ...


@dataclass(frozen=True)
class Base:
    name: str
    folder: Path
    config: Any
    tokenizer: TokenizersBackend
    planner: Planner  # export's, so that both settle a layout alike
    family_of: Callable[[Any], Family]  # a config

    @property
    def family(self) -> Family:
        return self.family_of(self.config)

    @property
    def labels(self) -> list[str]:
        return [str(name) for _, name in sorted(self.config.id2label.items())]

    def load(self, kind: Any, **changes: Any) -> tuple[Any, bool]:
        """As this transformers class, and whether all of it is trained: its head may be new."""
        config = copy.deepcopy(self.config)
        config.update(changes)
        model, new = load_weights(kind, self.name, self.folder, config)
        return model, not new

    def load_for(self, head: Head, labels: Sequence[str]) -> tuple[Any, bool]:
        """With a task's head. One that was trained for the same labels is kept."""
        if not self.family.offers(head, self.config):
            raise ModelError(
                f"Transformers has no head for this task on a {self.config.model_type} model: "
                "start from another --base, such as a BERT."
            )
        if head == "span":
            return self.load(self.family.classes[head], id2label={0: "start", 1: "end"})
        theirs = [name.casefold() for name in self.labels]
        is_same = sorted(theirs) == sorted(name.casefold() for name in labels)
        if is_same:
            labels = sorted(labels, key=lambda name: theirs.index(name.casefold()))
        model, is_trained = self.load(
            self.family.classes[head],
            id2label=dict(enumerate(labels)),
            label2id={name: number for number, name in enumerate(labels)},
            problem_type=f"{'multi' if 'multi' in head else 'single'}_label_classification",
        )
        if not is_same:  # its last layer may have the right shape, and mean something else
            last = [each for each in model.modules() if isinstance(each, nn.Linear)][-1]
            nn.init.normal_(last.weight, std=0.02)
            if last.bias is not None:
                # Few tokens have any one label. From even odds, all early steps would go on that.
                nn.init.constant_(last.bias, -5 if head == "multi_label_tokens" else 0)
        return model, is_trained and is_same

    def bundle(self, model: Any, head: Head, layout: Layouts) -> Bundle:
        """The manifest and tokenizer of the bundle that export will make. It has no graph."""
        manifest = self.planner(model, self.tokenizer, head, layout)
        definition = plain_definition(self.tokenizer.backend_tokenizer.to_str())
        with TemporaryDirectory() as folder:
            Path(folder, TOKENIZER_FILE).write_text(definition, encoding="utf-8")
            bundle = Bundle(Path(folder), manifest)
            _ = bundle.tokenizer  # loaded, and kept, while its file exists
        return bundle


def load_weights(kind: Any, name: str, folder: Path, config: Any) -> tuple[Any, set[str]]:
    """As this transformers class, and the names of its weights that are new: those of a head."""
    try:
        model, report = kind.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            trust_remote_code=False,
        )
    except Exception as error:  # safetensors, torch and transformers each have their own
        raise ModelError(f"Cannot load the weights of {name}: {error}") from error
    new = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
    if lost := sorted(key for key in new if key.startswith(prefix) and not _HEAD.search(key)):
        raise ModelError(f"{name} lacks weights that its config calls for: {lost[0]}.")
    return model, new


def record_layout(model: Any, manifest: Manifest, *names: str) -> None:
    """Put these of the manifest's settings in the config, where export looks for them."""
    recorded = getattr(model.config, "unabridged", None) or {}
    settings = {name: getattr(manifest, name) for name in (*names, "keep_layout")}
    model.config.unabridged = {**recorded, "format": 1, **settings}
