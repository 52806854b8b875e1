"""What an evaluation asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model
from unabridged.engine.plan import Plan
from unabridged.evaluation.comparison import SharedPasses, Way
from unabridged.evaluation.predictions import Prediction
from unabridged.evaluation.statistics import Estimate, Figures, difference
from unabridged_client.errors import InputError
from unabridged_client.schema.classify import HYPOTHESIS_TEMPLATE
from unabridged_client.schema.common import Options
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.runtime.passes import Runner

_GROUP = 8  # questions that share one index of their document, between two reports of progress

P = TypeVar("P", bound=Prediction)


@dataclass(frozen=True)
class Choices:
    limit: int | None = None
    seed: int = 0
    max_windows: int | None = None
    allow_no_answer: bool | None = None
    renames: Sequence[str] = ()  # DATA=MODEL
    is_zero_shot: bool = False
    hypothesis_template: str = HYPOTHESIS_TEMPLATE
    compare: bool = False
    calibrate: bool = False
    predictions: Path | None = None


@dataclass
class Evaluator(ABC, Generic[P]):
    holds: ClassVar[str]  # what its data files hold

    model: Model
    settings: Settings
    choices: Choices

    def __post_init__(self) -> None:
        self.manifest = self.model.bundle.manifest
        self._catalog = Catalog([self.model], self.settings)

    def plan(self, options: Options) -> Plan:
        plan = self._catalog.plan(options)
        assert isinstance(plan, Plan)
        return plan

    @abstractmethod
    def prepare(self, dataset: Dataset) -> Dataset:
        """The examples to use, under the model's labels. What cannot work is refused here."""

    def other_ways(self, whole: Way) -> list[Way]:
        """For `--compare`, besides truncation and windows."""
        return []

    def predict(self, document: Document, ways: Sequence[Way], runner: Runner) -> Iterator[P]:
        try:
            for start in range(0, len(document.questions) or 1, _GROUP):
                shared, asked = SharedPasses(runner), document.questions[start:][:_GROUP]
                for way in ways:
                    yield from self.read(way, replace(document, questions=asked), shared)
        except InputError as error:
            raise InputError(f"{document.place}: {error}") from None

    @abstractmethod
    def read(self, way: Way, document: Document, shared: SharedPasses) -> Iterator[P]: ...

    @abstractmethod
    def figures(self, predictions: Sequence[P]) -> Figures: ...

    def change(self, predictions: Sequence[P], baseline: Sequence[P]) -> Estimate:
        """Of the first figure, paired."""
        return difference([x.credit for x in predictions], [x.credit for x in baseline])

    def calibrate(self, predictions: Sequence[P]) -> tuple[Calibration, Figures]:
        """The calibration for all the predictions, and how such a one does on other documents."""
        raise NotImplementedError  # `prepare` refuses it
