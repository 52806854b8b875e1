"""Labelled data and a base checkpoint to a checkpoint that records how it is to be read."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from unabridged_client.errors import InputError, ModelError
from unabridged_model.bundle.manifest import Head, TaskName
from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.teaching.fit_labels import best_reach
from unabridged_model.training.base import Base, Layouts, record_layout
from unabridged_model.training.examples import Example, examples_of, passages_of
from unabridged_model.training.folder import RunRecord, digest, run_folder
from unabridged_model.training.labels import LabelObjective
from unabridged_model.training.language import Language, XLNetLanguage
from unabridged_model.training.learners import Learner
from unabridged_model.training.loop import Loop
from unabridged_model.training.objective import Objective, Scores
from unabridged_model.training.progress import announce
from unabridged_model.training.recipe import Recipe, Resources
from unabridged_model.training.sampling import hold_out
from unabridged_model.training.spans import AnswerObjective
from unabridged_model.training.tags import TagObjective, tag_examples, tag_head
from unabridged_model.training.walk import Walk
from unabridged_model.training.warm_start import warm_start

LEARNED = "learned"  # a pooling

_TOKENS_A_WORD = 4 / 3

log = logging.getLogger(__name__)

# How each task's documents become training examples, and what is learnt from those.
_TASKS: dict[TaskName, tuple[Callable[..., list[Example]], Callable[..., Objective]]] = {
    "classify": (examples_of, LabelObjective),
    "qa": (examples_of, AnswerObjective),
    "tag": (tag_examples, TagObjective),
}


def finetune(
    data: Dataset,
    base: Base,
    out: Path,
    *,
    layout: Layouts,
    recipe: Recipe,
    resources: Resources,
    validation: Dataset | None = None,
    warm_start_steps: int | None = None,
    reports_permutation_loss: bool = False,
) -> RunRecord:
    """Given `warm_start_steps`, a base that is no XLNet is first turned into one."""
    head, labels = tag_head(data, base) if data.task == "tag" else (_head(data), data.labels)
    if layout.get("pooling") == LEARNED and data.task != "classify":
        raise InputError(f"--pooling {LEARNED} is for documents' labels, which {data.path} lacks.")
    walk = Walk.on(resources)
    training, held_out = _split(data, validation, recipe)
    if base.family.default_memory:  # it has what a warm start would give it
        warm_start_steps = None
    if warm_start_steps is not None:
        if not base.family.layer_parts:
            raise ModelError(
                f"A {base.config.model_type} model cannot be turned into an XLNet. Leave out "
                "--architecture, or start from BERT, DistilBERT, ELECTRA, MPNet, RoBERTa or XLM-R."
            )
        recipe.check_freeze(base.config.num_hidden_layers)
    elif reports_permutation_loss and not base.family.has_permutation_loss:
        raise ModelError("Only an XLNet has a permutation loss. Leave out --permutation-loss.")
    settings = {
        "base": base.name,
        "data": digest(training),
        "validation": digest(held_out),
        "warm_start_steps": warm_start_steps,
        "layout": layout,
    }
    with run_folder(out, settings | recipe.model_dump()) as folder:
        if folder.record.is_finished:
            log.info("%s holds this run already, finished.", out)
            return folder.record
        layout = _with_reach(folder.resumed(layout), data, training)
        torch.manual_seed(recipe.seed)
        if warm_start_steps is not None:
            base = warm_start(
                base,
                training,
                folder,
                held_out=held_out,
                layout=layout,
                num_steps=warm_start_steps,
                seed=recipe.seed,
                resources=resources,
            )
        torch.manual_seed(recipe.seed)  # a resumed run skips a finished warm start's draws
        model, has_trained_head = base.load_for(head, labels)
        bundle = base.bundle(model, head, layout)
        record_layout(model, bundle.manifest, "window", "overlap", "memory", "pooling")
        if "reach" in layout:
            record_layout(model, bundle.manifest, "reach")
        assert data.task != "judge"  # `teach` learns those
        make_examples, make_objective = _TASKS[data.task]
        examples = make_examples(training, bundle), examples_of(held_out, bundle)
        announce(bundle.manifest, walk, *examples, has_trained_head=has_trained_head)

        learner = base.family.network(model, bundle.manifest)
        objective = make_objective(learner, walk, bundle.manifest)
        loop = Loop(
            objective, *examples, recipe, resources, folder, base.tokenizer, has_trained_head
        )
        if reports_permutation_loss:
            loop.more_scores = _permutation_loss(base, model, learner, held_out, walk)
        return loop.run()


def _head(data: Dataset) -> Head:
    if data.task == "qa":
        return "span"
    if len({frozenset(each.labels) for each in data.documents}) < 2:
        raise InputError(
            f"Every document in {data.path} is labelled alike, so there is nothing to learn."
        )
    if data.is_multi_label and all(len(each.labels) < 2 for each in data.documents):
        place = next(each.place for each in data.documents if not each.labels)
        log.warning(
            "%s has no label, so each label is learnt as a yes or no of its own. If every "
            "document should have one, add it.",
            place,
        )
    return "multi_label" if data.is_multi_label else "single_label"


def _with_reach(layout: Layouts, data: Dataset, training: Sequence[Document]) -> Layouts:
    """Learned pooling is a mean that favours the start as far as a taught model would."""
    if layout.get("pooling") != LEARNED:
        return layout
    words = best_reach(training, data.labels, is_multi_label=data.is_multi_label)
    told = f"A word counts for half at {words} words from the start" if words else "All count alike"
    log.info("The pooling is learnt. %s.", told)
    return layout | {"pooling": "mean", "reach": round(_TOKENS_A_WORD * words)}


def _split(
    data: Dataset, validation: Dataset | None, recipe: Recipe
) -> tuple[Sequence[Document], Sequence[Document]]:
    if validation is None:
        has_classes = data.task == "classify" and not data.is_multi_label
        return hold_out(
            data.documents,
            recipe.validation_share,
            recipe.seed,
            content=lambda document: document.text,
            kind=lambda document: document.labels if has_classes else None,
        )
    if validation.task != data.task or (validation.is_multi_label and not data.is_multi_label):
        raise InputError(f"{validation.path} is data for another task than {data.path} is.")
    known = set(data.labels)
    for document in validation.documents:
        if unknown := sorted(set(document.labels) - known):
            raise InputError(f"{document.place}: the label {unknown[0]!r} is not in {data.path}.")
    return data.documents, validation.documents


def _permutation_loss(
    base: Base, model: Any, learner: Learner, documents: Sequence[Document], walk: Walk
) -> Callable[[], Scores]:
    """The pretraining loss on held-out text, of the layers being tuned under the base's output."""
    source, _ = base.load(XLNetLanguage.kind)
    recorded = model.config.unabridged
    layout = {name: recorded[name] for name in ("window", "memory", "keep_layout")} | {"overlap": 0}
    bundle = base.bundle(source, "single_label", layout)
    language = XLNetLanguage(source, bundle.manifest, base.tokenizer, learner.body).to(walk.device)
    passages = passages_of(documents, bundle)

    def score() -> Scores:
        scores = Language(language.eval(), walk, language.span).score(passages)
        return {"permutation_loss": scores["loss"]}

    return score
