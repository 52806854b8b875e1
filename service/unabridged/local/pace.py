"""How busy a whole reading keeps the device: tokenising and folding may leave it waiting."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model
from unabridged.engine.plan import Plan
from unabridged_client.schema.tasks import TASKS
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import open_runner
from unabridged_model.runtime.passes import Output, Pass, Runner
from unabridged_model.tasks.entailment import is_nli

_NUM_BATCHES = 8  # or windows, where batches don't pay
_TOKEN_CHARS = 4  # in English, about


@dataclass
class _Timed:
    runner: Runner
    batch_tokens: int
    seconds: float = 0

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        started = time.perf_counter()
        outputs = self.runner.run(passes)
        self.seconds += time.perf_counter() - started
        return outputs


def measure(model: Model, settings: Settings, sample: str) -> str:
    asked: dict[str, Any] = {}
    if model.manifest.task == "qa":
        asked = {"questions": ["What is this about?"]}
    if is_nli(model.manifest):
        asked = {"candidate_labels": ["law"]}
    plan = Catalog([model], settings).plan(TASKS[model.manifest.task].options(**asked))
    assert isinstance(plan, Plan)
    runner = open_runner(model.bundle, model.runtime)
    size = _NUM_BATCHES * _TOKEN_CHARS * max(runner.batch_tokens, model.manifest.window)
    words = sample.split()

    def read(first: int) -> tuple[float, float, int]:
        """Numbers keep the text new, or its tokens would be reused."""
        parts = (words[n % len(words)] if n % 20 else str(n) for n in range(first, first + size))
        text, timed = " ".join(parts)[:size], _Timed(runner, runner.batch_tokens)
        started = time.perf_counter()
        reading = WindowReader(model.bundle, timed).read(text, plan.tasks[0])
        return time.perf_counter() - started, timed.seconds, reading.num_windows

    read(0)  # a device sets itself up for each new shape
    seconds, busy, num_windows = read(size)
    return (
        f"One reading takes {num_windows / seconds:.1f} windows a second, and keeps the "
        f"{'GPU' if model.runtime.device == 'cuda' else 'network'} busy "
        f"{busy / seconds:.0%} of the time."
    )
