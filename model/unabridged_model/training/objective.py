"""What the training loop asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import torch
from torch import Tensor

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.xlnet import Past
from unabridged_model.reading.reading import AnyReading, Reading
from unabridged_model.reading.task import AnyTask, Step
from unabridged_model.training.examples import Example
from unabridged_model.training.learners import Heads, Learner, Outputs
from unabridged_model.training.walk import Batch, Walk

Scores = dict[str, float]  # "loss", and any of METRICS from 0 to 100

METRICS = ("accuracy", "f1", "span_f1", "overlap_f1")


@dataclass
class Objective(ABC):
    title: ClassVar[str] = "Fine-tuning"  # of the run

    learner: Learner
    walk: Walk

    def heads(self, batch: Batch, past: Past | None) -> Outputs:
        outputs: Outputs = self.learner(batch.inputs, past)
        return outputs

    @abstractmethod
    def learn(self, examples: Sequence[Example]) -> float:
        """Add the gradient of these examples' mean loss to the learner's, and give that loss."""

    @abstractmethod
    def score(self, examples: Sequence[Example]) -> Scores:
        """Means over these examples. The caller switches off gradients and dropout."""


class WindowObjective(Objective):
    """One in which each window has a loss of its own."""

    @abstractmethod
    def losses(self, batch: Batch, past: Past | None) -> tuple[Tensor, Sequence[Tensor]]:
        """A loss for each row, and the next memory."""

    def learn(self, examples: Sequence[Example]) -> float:
        num_windows, total = sum(each.num_windows for each in examples), 0.0
        for results in self.walk.over(examples, self.losses):
            loss = torch.cat([losses for _, losses in results]).sum() / num_windows
            torch.autograd.backward(loss)
            total += loss.item()
        return total

    def score(self, examples: Sequence[Example]) -> Scores:
        slices = self.walk.over(examples, self.losses)
        total = sum(losses.sum().item() for results in slices for _, losses in results)
        return {"loss": total / sum(each.num_windows for each in examples)}


@dataclass
class TaskObjective(WindowObjective):
    """Its losses come from a bundle's heads, and it is scored on what serving would give."""

    manifest: Manifest

    @abstractmethod
    def head_losses(self, batch: Batch, heads: Heads) -> Tensor: ...

    def losses(self, batch: Batch, past: Past | None) -> tuple[Tensor, Sequence[Tensor]]:
        heads, memory = self.heads(batch, past)
        return self.head_losses(batch, heads), memory

    def read(self, task: AnyTask, examples: Sequence[Example]) -> tuple[float, list[AnyReading]]:
        """The mean loss, and the task's state and parts after each example's last window."""
        readings: dict[Example, AnyReading] = dict.fromkeys(examples, Reading(task.start()))
        total = 0.0
        for batch, heads in chain.from_iterable(self.walk.over(examples, self.heads)):
            total += self.head_losses(batch, heads).sum().item()
            for row, example in enumerate(batch.examples):
                logits = {name: each[row].float().cpu().numpy() for name, each in heads.items()}
                step = Step(example.layout, batch.windows[row], batch.passes[row], logits)
                state, parts = task.fold(readings[example].state, step)
                readings[example] = Reading(state, (*readings[example].parts, *parts))
        return total / sum(each.num_windows for each in examples), list(readings.values())
