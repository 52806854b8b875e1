"""A runner with two graphs: a quick draft, and the one that verifies its close calls."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unabridged_model.runtime.passes import Output, Pass, Runner


class LazyRunner:
    """It loads its graph when it first runs. A short text needs only one of the two."""

    batch_tokens = 0

    def __init__(self, load: Callable[[], Runner]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._runner: Runner | None = None

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        with self._lock:
            runner = self._runner = self._runner or self._load()
        return runner.run(passes)


@dataclass(frozen=True)
class DraftingRunner:
    draft: Runner
    exact: Runner
    batch_tokens: int = 0

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        outputs = {}
        for is_draft, runner in ((True, self.draft), (False, self.exact)):
            if own := [each for each in passes if each.is_draft == is_draft]:
                outputs[is_draft] = iter(runner.run(own))
        return [next(outputs[each.is_draft]) for each in passes]
