"""A runner with two graphs: a quick draft, and the one that verifies its close calls."""

from collections.abc import Sequence
from dataclasses import dataclass

from unabridged_model.runtime.passes import Output, Pass, Runner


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
