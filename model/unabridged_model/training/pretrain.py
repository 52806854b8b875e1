"""Adapting a checkpoint to unlabelled text, by the objective that it was first trained with."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.datasets.dataset import Document
from unabridged_model.training.base import Base, Layouts, record_layout
from unabridged_model.training.examples import passages_of
from unabridged_model.training.folder import RunRecord, digest, run_folder
from unabridged_model.training.language import Language
from unabridged_model.training.loop import Loop
from unabridged_model.training.progress import announce
from unabridged_model.training.recipe import Recipe, Resources
from unabridged_model.training.sampling import hold_out
from unabridged_model.training.walk import Walk

log = logging.getLogger(__name__)


def pretrain(
    documents: Sequence[Document],
    base: Base,
    out: Path,
    *,
    layout: Layouts,
    recipe: Recipe,
    resources: Resources,
) -> RunRecord:
    settings = {"base": base.name, "data": digest(documents), "layout": layout}
    with run_folder(out, settings | recipe.model_dump()) as folder:
        if folder.record.is_finished:
            log.info("%s holds this run already, finished.", out)
            return folder.record
        layout = folder.resumed(layout)
        torch.manual_seed(recipe.seed)
        walk = Walk.on(resources)
        objective, bundle, has_trained_head = language_objective(base, layout, walk)
        record_layout(objective.learner.trained(), bundle.manifest, *layout)
        passages = hold_out(
            passages_of(documents, bundle),
            recipe.validation_share,
            recipe.seed,
            content=lambda passage: b"".join(window.ids.tobytes() for window in passage.windows()),
        )
        announce(bundle.manifest, walk, *passages, has_trained_head=has_trained_head)
        return Loop(objective, *passages, recipe, resources, folder, base.tokenizer, True).run()


def language_objective(base: Base, layout: Layouts, walk: Walk) -> tuple[Language, Bundle, bool]:
    """The base's objective, the windows that it reads, and whether its output layer is trained."""
    if not (learner := base.family.language):
        raise ModelError(
            f"{base.name} is a {base.config.model_type} model, and pretraining takes an XLNet, an "
            "MPNet or a ModernBERT. Fine-tune it as it is."
        )
    model, is_trained = base.load(learner.kind)
    # Overlap would only predict some tokens twice, and put held-out ones in training.
    bundle = base.bundle(model, "single_label", layout | {"overlap": 0})
    objective = Language(learner(model, bundle.manifest, base.tokenizer), walk, learner.span)
    return objective, bundle, is_trained
