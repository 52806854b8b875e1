"""Extractive QA: each window points at an answer, or at the token that stands for none."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from unabridged_client.schema.qa import MAX_ANSWER_TOKENS
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.datasets.scoring import answer_f1
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.passes import Pass
from unabridged_model.tasks.qa import Candidate, all_spans, rank
from unabridged_model.text.windows import Window
from unabridged_model.training.examples import Example
from unabridged_model.training.learners import Heads
from unabridged_model.training.objective import Scores, WindowObjective
from unabridged_model.training.walk import Batch


@dataclass
class AnswerObjective(WindowObjective):
    manifest: Manifest

    def losses(self, batch: Batch, past: Past | None) -> tuple[Tensor, Sequence[Tensor]]:
        heads, memory = self.heads(batch, past)
        return self._losses(batch, heads), memory

    def score(self, examples: Sequence[Example]) -> Scores:
        best: dict[Example, tuple[Candidate, ...]] = dict.fromkeys(examples, ())
        total = 0.0
        for group in self.walk.groups(examples):
            for results in self.walk.slices(group, self.heads):
                for batch, heads in results:
                    total += self._losses(batch, heads).sum().item()
                    for row, example in enumerate(batch.examples):
                        best[example] = self._rank(best[example], batch, heads, row)
        may_abstain = any(not each.answers for each in examples)
        scores = []
        for example, answers in best.items():
            is_answered = answers and (answers[0].log_odds > 0 or not may_abstain)
            references = [each.text for each in example.answers]
            scores.append(answer_f1(answers[0].text if is_answered else "", references))
        return {"loss": total / sum(e.num_windows for e in examples), "f1": 100 * fmean(scores)}

    def _rank(
        self, known: tuple[Candidate, ...], batch: Batch, heads: Heads, row: int
    ) -> tuple[Candidate, ...]:
        logits = {name: each[row].float().cpu().numpy() for name, each in heads.items()}
        framed = batch.passes[row]
        spans = all_spans(logits, framed.document, self._null(framed), MAX_ANSWER_TOKENS)
        return rank(known, spans, batch.windows[row])

    def _losses(self, batch: Batch, heads: Heads) -> Tensor:
        nulls = [self._null(each) for each in batch.passes]
        is_barred = batch.inputs["document_mask"] == 0
        is_barred[range(len(nulls)), nulls] = False
        start, end = (
            heads[name].float().masked_fill(is_barred, -torch.inf).log_softmax(1)
            for name in ("start_logits", "end_logits")
        )
        losses = []
        for row, (framed, null) in enumerate(zip(batch.passes, nulls, strict=True)):
            found = answer_tokens(batch.examples[row], batch.windows[row])
            right = framed.document.start + np.array(found) if found else np.array([[null, null]])
            first, last = right.T.tolist()
            losses.append(-(start[row, first] + end[row, last]).logsumexp(0) / 2)  # any is right
        return torch.stack(losses)

    def _null(self, framed: Pass) -> int:
        return int(np.argmax(framed.ids == self.manifest.cls_id))


def answer_tokens(example: Example, window: Window) -> list[tuple[int, int]]:
    """The first and last token of each answer that this window is to find.

    That is one which it holds whole or, if no window does, one of which none holds more.
    """
    layout, found = example.layout, set()
    origin = window.index * layout.step
    for first, last in example.answer_tokens:
        # The last window that starts before the answer does, and the one after it.
        starts = (first // layout.step * layout.step + step for step in (0, layout.step))
        most = max(min(last + 1, at + layout.room) - max(first, at) for at in starts)
        inside = max(first, origin), min(last, origin + len(window.ids) - 1)
        if inside[1] - inside[0] + 1 == most:
            found.add((inside[0] - origin, inside[1] - origin))
    return sorted(found)
