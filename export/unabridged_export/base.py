"""A source as the base of a training run, which plans its layout as export does."""

from pathlib import Path
from typing import Any

from transformers import TokenizersBackend

from unabridged_client.errors import ModelError
from unabridged_export.adapter import merged
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.families import family_of
from unabridged_export.plan import LayoutSettings, plan
from unabridged_export.pretrained import load_config, load_tokenizer
from unabridged_export.source import fetch
from unabridged_model.bundle.bundle import is_bundle
from unabridged_model.bundle.manifest import Head, Manifest
from unabridged_model.training.base import Base, Layouts


def open_base(name: str) -> Base:
    if is_bundle(Path(name).expanduser()):
        raise ModelError(f"{name} is a bundle. Train from the checkpoint that it was made from.")
    source = merged(fetch(name, load_config))

    def planner(model: Any, tokenizer: TokenizersBackend, head: Head, layout: Layouts) -> Manifest:
        return plan(Checkpoint(source, model, tokenizer, head), LayoutSettings(**layout))

    config, tokenizer = load_config(source), load_tokenizer(source)
    return Base(source.name, source.folder, config, tokenizer, planner, family_of)
