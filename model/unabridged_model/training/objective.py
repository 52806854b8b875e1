"""What the training loop asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from unabridged_model.networks.xlnet import Past
from unabridged_model.training.examples import Example
from unabridged_model.training.learners import Learner, Outputs
from unabridged_model.training.walk import Batch, Walk

Scores = dict[str, float]  # "loss", and any of METRICS from 0 to 100

METRICS = ("accuracy", "f1", "span_f1", "overlap_f1")


@dataclass
class Objective(ABC):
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
        for group in self.walk.groups(examples):
            for results in self.walk.slices(group, self.losses):
                loss = torch.cat([losses for _, losses in results]).sum() / num_windows
                torch.autograd.backward(loss)
                total += loss.item()
        return total

    def score(self, examples: Sequence[Example]) -> Scores:
        total = sum(
            losses.sum().item()
            for group in self.walk.groups(examples)
            for results in self.walk.slices(group, self.losses)
            for _, losses in results
        )
        return {"loss": total / sum(each.num_windows for each in examples)}
