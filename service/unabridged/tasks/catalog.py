"""The models that are served, and which of them a request means."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from unabridged.config.settings import Settings
from unabridged.errors import NotFoundError
from unabridged.replies import ModelInfo
from unabridged.requests import ClassifyOptions, Options, QAOptions
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.errors import InputError
from unabridged_model.reading.task import Parts, Task, make_task
from unabridged_model.runtime.choice import Runtime, choose_runtime, fingerprint
from unabridged_model.tasks.entailment import is_nli

_VERBS = {"classify": "classifies", "qa": "answers questions"}
_NLI = "`candidate_labels` need an NLI model, one of whose labels is entailment"


@dataclass(frozen=True)
class Model:
    """A bundle under a name, with its runtime chosen once for all replicas."""

    name: str
    bundle: Bundle
    runtime: Runtime
    fingerprint: str
    calibration: Calibration = field(default_factory=Calibration)

    @classmethod
    def of(cls, name: str, bundle: Bundle, settings: Settings) -> "Model":
        runtime = choose_runtime(bundle, settings.precision, settings.device)
        calibration = Calibration.of(bundle)
        return cls(
            name, bundle, runtime, calibration.mark(fingerprint(bundle, runtime)), calibration
        )

    def info(self) -> ModelInfo:
        manifest = self.bundle.manifest
        fields = dict(manifest) | vars(self.runtime) | vars(self)
        abilities = {"zero_shot": is_nli(manifest), "calibrated": self.calibration.is_fitted}
        return ModelInfo.model_validate(fields | abilities | {"task": manifest.task})


@dataclass(frozen=True)
class Plan:
    """A request that has been checked: its model, and one task for each reading that it needs."""

    options: Options
    model: Model
    tasks: tuple[Task, ...]


class Catalog:
    def __init__(self, models: Iterable[Model], settings: Settings) -> None:
        self._models = {model.name: model for model in models}
        self._settings = settings

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def plan(self, options: Options) -> Plan:
        if not isinstance(options, QAOptions):
            return self._plan_labels(options)
        model = self._choose(options.model, "qa")
        make = partial(
            make_task,
            model.bundle,
            max_answer_tokens=options.max_answer_tokens,
            max_windows=options.max_windows,
        )
        return Plan(options, model, self._tasks(make, options.questions, "question"))

    def _plan_labels(self, options: ClassifyOptions) -> Plan:
        parts: Parts | None = "windows" if options.window_scores else None
        if options.by == "paragraph":
            parts = "paragraphs"
        if not (labels := options.candidate_labels):
            return Plan(options, self._choose(options.model, "classify"), (Task(parts=parts),))
        model = self._choose(options.model, "classify", needs_nli=True)
        hypotheses = [options.hypothesis_template.replace("{}", x.strip(), 1) for x in labels]
        make = partial(make_task, model.bundle, parts=parts)
        return Plan(options, model, self._tasks(make, hypotheses, "candidate label"))

    def _tasks(
        self, make: Callable[..., Task], texts: Sequence[str], noun: str
    ) -> tuple[Task, ...]:
        if len(texts) > self._settings.max_questions:
            raise InputError(
                f"There are {len(texts)} {noun}s, and the limit is "
                f"{self._settings.max_questions}. Send them in several requests."
            )
        tasks = []
        for number, text in enumerate(texts, 1):
            try:
                tasks.append(make(text, max_question_tokens=self._settings.max_question_tokens))
            except InputError as error:
                raise InputError(f"{noun.capitalize()} {number}: {error}") from None
        return tuple(tasks)

    def _choose(self, name: str | None, task: str, needs_nli: bool = False) -> Model:
        if name is not None and name not in self._models:
            raise NotFoundError(f"There is no model {name!r}. Served: {', '.join(self._models)}.")
        able = [model.name for model in self if model.bundle.manifest.task == task]
        if name is not None and name not in able:
            own = self._models[name].bundle.manifest.task
            cure = f"Use {' or '.join(able)}." if able else f"None here {_VERBS[task]}."
            raise InputError(f"The model {name!r} {_VERBS[own]}; its task is not {task}. {cure}")
        if not able:
            raise InputError(f"No model here {_VERBS[task]}. Served: {', '.join(self._models)}.")
        nli = [each for each in able if is_nli(self._models[each].bundle.manifest)]
        if needs_nli and not (nli if name is None else name in nli):
            cure = (
                f"Use {' or '.join(nli)}" if nli else "Serve one, such as facebook/bart-large-mnli"
            )
            raise InputError(f"{_NLI}. {cure}.")
        # Serving an NLI model beside one classifier leaves no doubt which a request means.
        able = nli if needs_nli else [each for each in able if each not in nli] or able
        if name is None and len(able) > 1:
            raise InputError(f"Several models can do this. Set `model` to {' or '.join(able)}.")
        return self._models[name or able[0]]
