"""What an NLI model makes of a statement, given a sentence or two."""

from collections.abc import Sequence
from dataclasses import dataclass

from unabridged_model.reading.task import Step, Task
from unabridged_model.tasks.entailment import for_and_against


@dataclass(frozen=True)
class JudgeState:
    """Log-odds, each from the window that has the most."""

    yes: float = -99
    no: float = -99

    def best_of(self, yes: float, no: float) -> "JudgeState":
        return JudgeState(max(self.yes, yes), max(self.no, no))


@dataclass(frozen=True)
class Judge(Task[JudgeState, None]):
    types = JudgeState, None

    def key(self) -> Sequence[object]:
        return "judge", self.question

    def fold(self, state: JudgeState, step: Step) -> tuple[JudgeState, Sequence[None]]:
        return state.best_of(*for_and_against(step.heads["logits"], step.layout.manifest)), ()
