"""Extractive QA: each window points at an answer, or at the token that stands for none."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from unabridged_model.datasets.scoring import answer_f1
from unabridged_model.tasks.qa import QA, null_of
from unabridged_model.text.windows import Window
from unabridged_model.training.examples import Example
from unabridged_model.training.learners import Heads
from unabridged_model.training.objective import Scores, TaskObjective
from unabridged_model.training.walk import Batch


class AnswerObjective(TaskObjective):
    def score(self, examples: Sequence[Example]) -> Scores:
        loss, readings = self.read(QA(), examples)
        may_abstain = any(not each.answers for each in examples)
        scores = []
        for example, reading in zip(examples, readings, strict=True):
            answers = reading.state.answers
            is_answered = answers and (answers[0].log_odds > 0 or not may_abstain)
            references = [each.text for each in example.answers]
            scores.append(answer_f1(answers[0].text if is_answered else "", references))
        return {"loss": loss, "f1": 100 * fmean(scores)}

    def head_losses(self, batch: Batch, heads: Heads) -> Tensor:
        nulls = [null_of(self.manifest, each) for each in batch.passes]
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
