"""The training loop: step, validate, keep the best, and be ready to resume."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from unabridged_client.errors import InputError, ModelError
from unabridged_model.training.examples import Example
from unabridged_model.training.folder import RunFolder, RunRecord, Validation
from unabridged_model.training.objective import METRICS, Objective, Scores
from unabridged_model.training.progress import describe, progress
from unabridged_model.training.recipe import Recipe, Resources
from unabridged_model.training.sampling import batches

log = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 1.0


@dataclass
class Loop:
    objective: Objective
    training: Sequence[Example]
    validation: Sequence[Example]
    recipe: Recipe
    resources: Resources
    folder: RunFolder
    tokenizer: Any
    is_start_a_candidate: bool  # not so with a new head, which can only guess
    more_scores: Callable[[], Scores] = field(default=dict)

    def __post_init__(self) -> None:
        learner = self.objective.learner.to(self.objective.walk.device).requires_grad_(True)
        learner.freeze(self.recipe)
        learner.spare_embeddings()
        if self.resources.checkpoint_activations:
            learner.checkpoint_activations()
        self._weights = {name: w for name, w in learner.named_parameters() if w.requires_grad}
        self._optimiser = torch.optim.AdamW(self._weight_groups(), betas=(0.9, 0.98), fused=True)
        self._epoch_steps = math.ceil(len(self.training) / self.recipe.batch_size)
        limit = self.recipe.max_steps
        self._num_steps = self.recipe.epochs * self._epoch_steps if limit is None else limit

    def run(self) -> RunRecord:
        self.folder.save_record()
        done = self._resume()
        validates_start = not self._num_steps or (self.is_start_a_candidate and self.validation)
        try:
            if validates_start and not done:
                self._validate(0)
            self._train(done)
        except torch.OutOfMemoryError as error:
            raise InputError(
                "The device ran out of memory. Repeat the command with a lower --slice-tokens, "
                "or with --checkpoint-activations."
            ) from error
        self.folder.finish()
        return self.folder.record

    def _train(self, done: int) -> None:
        saved_at = time.monotonic()
        with progress(self.objective.title, done, self._num_steps) as advance:
            for step, examples in self._steps(done):
                advance(self._step(step, examples))
                periods = (self._epoch_steps, self.recipe.validate_every or self._epoch_steps)
                if step == self._num_steps or any(step % period == 0 for period in periods):
                    self._validate(step)
                if time.monotonic() - saved_at >= self.resources.save_seconds:
                    self._save_state(step)
                    saved_at = time.monotonic()

    def _steps(self, done: int) -> Iterator[tuple[int, Sequence[Example]]]:
        """The steps still to take, numbered from 1."""
        for number in range(done, self._num_steps):
            epoch, place = divmod(number, self._epoch_steps)
            if number == done or not place:
                order = batches(self.training, self.recipe.batch_size, self.recipe.seed, epoch)
            yield number + 1, order[place]

    def _step(self, step: int, examples: Sequence[Example]) -> float:
        torch.manual_seed(self.recipe.seed * 1_000_003 + step)  # so a resumed run draws the same
        self.objective.learner.train()
        loss = self.objective.learn(examples)
        norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRADIENT_NORM)
        if not math.isfinite(loss + norm.item()):
            raise ModelError(
                f"Training diverged at step {step}. Use a lower --learning-rate, and a new --out."
            )
        warmup = math.ceil(self.recipe.warmup * self._num_steps)
        rising = step / max(warmup, 1)
        falling = 1 - (step - warmup) / (self._num_steps - warmup + 1)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_rate"] * min(rising, falling)
        self._optimiser.step()
        self._optimiser.zero_grad(set_to_none=False)
        return loss

    def _validate(self, step: int) -> None:
        """Score the held-out examples, and save the model unless an earlier one was better."""
        record, learner = self.folder.record, self.objective.learner.eval()
        scores: Scores = {}
        if self.validation:
            with torch.no_grad():
                scores = self.objective.score(self.validation) | self.more_scores()
        result = Validation(step=step, epoch=round(step / self._epoch_steps, 2), scores=scores)
        if scores:
            log.info("%s", describe(result))
        record.history.append(result)
        if not record.best or _merit(scores) >= _merit(record.best.scores):
            record.best = result
            self.folder.save_checkpoint(learner.trained(), self.tokenizer)
        self.folder.save_record()

    def _weight_groups(self) -> list[dict[str, Any]]:
        groups: dict[tuple[float, bool], list[Tensor]] = defaultdict(list)
        for name, weight in self._weights.items():
            is_decayed = weight.dim() > 1 and not name.endswith("bias")
            groups[self.objective.learner.rate_factor(name), is_decayed].append(weight)
        return [
            {
                "params": weights,
                "peak_rate": self.recipe.peak_rate * factor,
                "weight_decay": self.recipe.weight_decay * is_decayed,
            }
            for (factor, is_decayed), weights in groups.items()
        ]

    def _save_state(self, step: int) -> None:
        weights = {name: weight.detach() for name, weight in self._weights.items()}
        optimiser = self._optimiser.state_dict()
        self.folder.save_state({"step": step, "weights": weights, "optimiser": optimiser})

    def _resume(self) -> int:
        """How many steps an earlier run saved. Its best checkpoint stands, whatever the step."""
        state, record = self.folder.load_state(), self.folder.record
        done: int = state["step"] if state else 0
        record.history = [each for each in record.history if state and each.step <= done]
        if state:
            log.info("Resuming after step %d of %d", done, self._num_steps)
            for name, weight in self._weights.items():
                weight.data.copy_(state["weights"][name])
            self._optimiser.load_state_dict(state["optimiser"])
        return done


def _merit(scores: Scores) -> tuple[float, ...]:
    return (*(scores[name] for name in METRICS if name in scores), -scores.get("loss", 0))
