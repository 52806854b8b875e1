"""A BERT-family encoder turned into an XLNet, by weight transfer and a short distillation."""

from collections.abc import Sequence
from dataclasses import replace

from transformers import AutoModel

from unabridged_model.bundle.manifest import Head
from unabridged_model.datasets.dataset import Document
from unabridged_model.runtime.layout import Layout
from unabridged_model.training.base import Base, Layouts, record_layout
from unabridged_model.training.distillation import Distillation, Student
from unabridged_model.training.examples import examples_of, passages_of
from unabridged_model.training.folder import RunFolder, run_folder
from unabridged_model.training.loop import Loop
from unabridged_model.training.recipe import Recipe, Resources
from unabridged_model.training.sampling import hold_out
from unabridged_model.training.transfer import transfer, xlnet_tokenizer
from unabridged_model.training.walk import Walk

FOLDER = "warm-start"
PASSAGE_WINDOWS = 2  # one read without memory, one with
NUM_HELD_OUT = 32


def warm_start(
    base: Base,
    documents: Sequence[Document],
    parent: RunFolder,
    *,
    held_out: Sequence[Document],
    layout: Layouts,
    num_steps: int,
    seed: int,
    resources: Resources,
) -> Base:
    """An XLNet without a task's head, taught on these documents and saved inside `parent`."""
    out = parent.path / FOLDER
    teacher, _ = base.load(AutoModel)
    # Unless asked otherwise, window and memory together are what the teacher can read at once.
    widest = base.planner(teacher, base.tokenizer, "single_label", {"memory": 0, "overlap": 0})
    window = layout.get("window", widest.window // 2)
    base.planner(teacher, base.tokenizer, "single_label", {"window": window, "overlap": 0})
    defaults = {"window": window, "memory": widest.window // 2, "keep_layout": widest.keep_layout}
    layout = defaults | layout

    num_positions = min(widest.window, window + layout["memory"])
    moved = transfer(teacher.eval(), base.family.layer_parts, base.tokenizer, num_positions)
    model, tokenizer = moved.model, xlnet_tokenizer(base.tokenizer)
    model.config.clamp_len = window + layout["memory"]  # it learns nothing of longer distances
    result = replace(base, folder=out, config=model.config, tokenizer=tokenizer)
    # What fine-tuning cannot read is refused now, and not after the distillation.
    head: Head = "span" if documents[0].questions else "single_label"
    examples_of([*documents, *held_out], result.bundle(model, head, layout))

    bundle = result.bundle(model, "single_label", layout | {"overlap": 0})
    record_layout(model, bundle.manifest, "window", "memory")
    recipe = Recipe(max_steps=num_steps, batch_size=4, learning_rate=2e-4, freeze=0, seed=seed)
    parent.save_record()
    with run_folder(out, {"base": base.name, **recipe.model_dump()}) as folder:
        if not folder.record.is_finished:
            passages = passages_of(documents, bundle, PASSAGE_WINDOWS)
            share = min(0.1, NUM_HELD_OUT / len(passages))
            walk = Walk.on(resources)
            objective = Distillation(
                Student(model, bundle.manifest),
                walk,
                teacher.requires_grad_(False).to(walk.device),
                Layout(widest),
                moved.shifts.to(walk.device),
            )
            split = hold_out(passages, share, seed, content=id)
            Loop(objective, *split, recipe, resources, folder, tokenizer, True).run()
    return result
