"""Classification: the loss is on a document's pooled logits, as serving pools them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.bundle.scores import PooledLogits, weight_of
from unabridged_model.datasets.scoring import overlap_f1
from unabridged_model.text.windows import Window
from unabridged_model.training.examples import Example
from unabridged_model.training.learners import Heads
from unabridged_model.training.objective import Objective, Scores
from unabridged_model.training.walk import Batch

Results = list[tuple[Batch, Heads]]


@dataclass
class LabelObjective(Objective):
    manifest: Manifest

    def learn(self, examples: Sequence[Example]) -> float:
        total = 0.0
        for group in self.walk.groups(examples):
            slices: Iterator[Results] = self.walk.slices(group, self.heads)
            if self.walk.fits(group):
                held = list(slices)
                (votes, winners), slices = _count(group, iter(held)), iter(held)
            else:
                # No window's gradient is known until the last is read. So a long document is read
                # twice, with the same dropout: first for its votes, then for the gradient.
                with torch.no_grad(), torch.random.fork_rng():
                    votes, winners = _count(group, self.walk.slices(group, self.heads))
            pooled = self._pooled(votes).requires_grad_()
            loss = self._losses(pooled, group).sum() / len(examples)
            [slope] = torch.autograd.grad(loss, pooled)
            self._backward(slices, votes, winners, slope)
            total += loss.item()
        return total

    def score(self, examples: Sequence[Example]) -> Scores:
        losses, hits = [], []
        for group in self.walk.groups(examples):
            pooled = self._pooled(self.votes(group))
            losses += self._losses(pooled, group).tolist()
            hits += [self._hit(row, each) for row, each in zip(pooled, group, strict=True)]
        metric = "f1" if self.manifest.head == "multi_label" else "accuracy"
        return {"loss": fmean(losses), metric: 100 * fmean(hits)}

    def votes(self, group: Sequence[Example]) -> list[PooledLogits]:
        return _count(group, self.walk.slices(group, self.heads))[0]

    def _pooled(self, votes: Sequence[PooledLogits]) -> Tensor:
        return torch.stack([torch.tensor(each.logits(self.manifest.pooling)) for each in votes])

    def _losses(self, pooled: Tensor, group: Sequence[Example]) -> Tensor:
        names = self.manifest.labels
        right = pooled.new_tensor([[name in each.labels for name in names] for each in group])
        if self.manifest.head == "single_label":
            return functional.cross_entropy(pooled, right, reduction="none")
        return functional.binary_cross_entropy_with_logits(pooled, right, reduction="none").mean(1)

    def _hit(self, logits: Tensor, example: Example) -> float:
        is_multi_label = self.manifest.head == "multi_label"
        chosen = (logits > 0).nonzero()[:, 0] if is_multi_label else logits.argmax()[None]
        return overlap_f1([self.manifest.labels[n] for n in chosen.tolist()], example.labels)

    def _backward(
        self,
        slices: Iterator[Results],
        votes: Sequence[PooledLogits],
        winners: Tensor,
        slope: Tensor,
    ) -> None:
        """Hand each window its share of `slope`, the gradient at the pooled logits."""
        weights = slope.new_tensor([each.weight for each in votes])
        for results in slices:
            outputs, gradients = [heads["logits"] for _, heads in results], []
            for logits, (batch, _) in zip(outputs, results, strict=True):
                rows = slice(len(logits))
                if self.manifest.pooling == "mean":
                    new = slope.new_tensor(_weights(batch))
                    share = (new / weights[rows])[:, None]
                else:
                    share = winners[rows] == batch.windows[0].index
                gradients.append((share * slope[rows]).to(logits))
            torch.autograd.backward(outputs, gradients)


def _count(
    group: Sequence[Example], slices: Iterator[Results]
) -> tuple[list[PooledLogits], Tensor]:
    """Each example's votes, and [examples, labels]: the first window that gave each peak."""
    votes, manifest = [PooledLogits()] * len(group), group[0].layout.manifest
    winners = np.zeros((len(group), len(manifest.labels)), np.int64)
    for results in slices:
        for batch, heads in results:
            logits = heads["logits"].detach().float().cpu().numpy()
            for row, weight in enumerate(_weights(batch)):
                if weight:
                    is_higher = logits[row] > (votes[row].peak or -np.inf)
                    winners[row, is_higher] = batch.windows[row].index
                    votes[row] = votes[row].add(logits[row], weight)
    return votes, torch.from_numpy(winners)


def _weights(batch: Batch) -> list[int]:
    """The last window of a stretch has the weight of them all, and the others none."""
    layout = batch.examples[0].layout

    def weight(window: Window) -> int:
        num_earlier = window.index % layout.stretch
        is_first = num_earlier and num_earlier == window.index  # whose overlap is new too
        count = window.num_new + num_earlier * layout.step + is_first * layout.manifest.overlap
        return weight_of(replace(window, num_new=count), layout.manifest)

    return [weight(each) * layout.ends_stretch(each) for each in batch.windows]
