"""A BERT-family encoder turned into an XLNet, by weight transfer and a short distillation.

Distillation teaches it to do with distances and memory what its encoder did with positions. The
teacher reads a window together with the tokens before it. The student reads the window through its
memory, and each of its layers is to give the teacher's states.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from unabridged_model.bundle.manifest import Head
from unabridged_model.datasets.dataset import Document
from unabridged_model.networks.relative_attention import take_rows
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import memory_length
from unabridged_model.text.tokens import Ids
from unabridged_model.training.base import Base, Layouts, record_layout
from unabridged_model.training.examples import Example, examples_of, passages_of, pieces_from
from unabridged_model.training.folder import RunFolder, run_folder
from unabridged_model.training.learners import XLNetLearner
from unabridged_model.training.loop import Loop
from unabridged_model.training.objective import WindowObjective
from unabridged_model.training.recipe import Recipe, Resources
from unabridged_model.training.sampling import hold_out
from unabridged_model.training.transfer import transfer, xlnet_tokenizer
from unabridged_model.training.walk import Batch, Walk

FOLDER = "warm-start"
PASSAGE_WINDOWS = 2  # one read without memory, one with
NUM_HELD_OUT = 32
DISTANCE_RATE_FACTOR = 25  # those weights start from nothing; the others are nearly right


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


class Student(XLNetLearner):
    def forward(self, batch: Batch, past: Past | None) -> tuple[list[Tensor], Sequence[Tensor]]:
        """Every layer's states, and the next memory."""
        states: list[Tensor] = []
        hooks = [
            layer.register_forward_hook(lambda _, __, output: states.append(output))
            for layer in self.body
        ]
        inputs = (batch.inputs[name] for name in ("input_ids", "attention_mask", "token_type_ids"))
        _, memory = self.body(*inputs, past)
        for hook in hooks:
            hook.remove()
        return states, memory

    def rate_factor(self, name: str) -> float:
        return DISTANCE_RATE_FACTOR if "distance" in name else 1.0


@dataclass
class Distillation(WindowObjective):
    """Squared error as a share of the teacher's own square, averaged over layers."""

    title = "Warm start"
    teacher: Any
    teacher_layout: Layout  # of the longest window that it can read
    shifts: Tensor

    def losses(self, batch: Batch, past: Past | None) -> tuple[Tensor, Sequence[Tensor]]:
        states, memory = self.learner(batch, past)
        mask = batch.inputs["attention_mask"]
        errors = [
            ((ours - shift - theirs).square().sum(2) * mask).sum(1)
            / (theirs.square().sum(2) * mask).sum(1)
            for ours, theirs, shift in zip(states, self._taught(batch), self.shifts, strict=True)
        ]
        return torch.stack(errors).mean(0), memory

    @torch.no_grad()
    def _taught(self, batch: Batch) -> list[Tensor]:
        """The teacher's states in each layer, in the student's order: document, <sep>, <cls>."""
        ids, rows = [], []
        for example, window, own in zip(batch.examples, batch.windows, batch.passes, strict=True):
            count = min(memory_length(own.memory), self.teacher_layout.room - len(window.ids))
            before = _tokens_before(example, window.index * example.layout.step, count)
            framed = self.teacher_layout.frame(np.concatenate([before, window.ids]))
            ids.append(torch.tensor(framed.ids))
            rows.append(torch.tensor([*range(framed.document.start + count, len(framed.ids)), 0]))
        device = self.walk.device
        states = self.teacher(
            input_ids=pad_sequence(ids, True, self.teacher_layout.manifest.pad_id).to(device),
            attention_mask=pad_sequence([torch.ones_like(each) for each in ids], True).to(device),
            output_hidden_states=True,
        ).hidden_states
        return [take_rows(each, pad_sequence(rows, True).to(device)).float() for each in states[1:]]


def _tokens_before(example: Example, end: int, count: int) -> Ids:
    pieces = pieces_from(example.pieces, end - count)
    first = next(pieces)
    ids = first.ids[end - count - first.start.token :]
    while len(ids) < count:
        ids = np.concatenate([ids, next(pieces).ids])
    return ids[:count]
