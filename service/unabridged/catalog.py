"""The models that are served, and which of them a request means."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from unabridged.errors import NotFoundError
from unabridged.replies import ModelInfo
from unabridged.requests import Options, QAOptions
from unabridged.settings import Settings
from unabridged_model.errors import InputError
from unabridged_model.reading.bundle import Bundle
from unabridged_model.reading.runtime import Runtime, choose_runtime, fingerprint
from unabridged_model.reading.task import Task, make_task

_VERBS = {"classify": "classifies", "qa": "answers questions"}


@dataclass(frozen=True)
class Model:
    """A bundle under a name, with its runtime chosen once for all replicas."""

    name: str
    bundle: Bundle
    runtime: Runtime
    fingerprint: str

    @classmethod
    def of(cls, name: str, bundle: Bundle, settings: Settings) -> "Model":
        runtime = choose_runtime(bundle, settings.precision, settings.device)
        return cls(name, bundle, runtime, fingerprint(bundle, runtime))

    def info(self) -> ModelInfo:
        manifest = self.bundle.manifest
        fields = dict(manifest) | vars(self.runtime) | vars(self)
        return ModelInfo.model_validate(fields | {"task": manifest.task})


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
            return Plan(options, self._choose(options.model, "classify"), (Task(),))
        model = self._choose(options.model, "qa")
        if len(options.questions) > self._settings.max_questions:
            raise InputError(
                f"There are {len(options.questions)} questions, and the limit is "
                f"{self._settings.max_questions}. Send them in several requests."
            )
        tasks = []
        for number, question in enumerate(options.questions, 1):
            try:
                task = make_task(
                    model.bundle,
                    question,
                    max_answer_tokens=options.max_answer_tokens,
                    max_question_tokens=self._settings.max_question_tokens,
                )
            except InputError as error:
                raise InputError(f"Question {number}: {error}") from None
            tasks.append(task)
        return Plan(options, model, tuple(tasks))

    def _choose(self, name: str | None, task: str) -> Model:
        if name is not None and name not in self._models:
            raise NotFoundError(f"There is no model {name!r}. Served: {', '.join(self._models)}.")
        able = [model.name for model in self if model.bundle.manifest.task == task]
        if name is not None and name not in able:
            own = self._models[name].bundle.manifest.task
            cure = f"Use {' or '.join(able)}." if able else f"None here {_VERBS[task]}."
            raise InputError(f"The model {name!r} {_VERBS[own]}; its task is not {task}. {cure}")
        if not able:
            raise InputError(f"No model here {_VERBS[task]}. Served: {', '.join(self._models)}.")
        if name is None and len(able) > 1:
            raise InputError(f"Several models can do this. Set `model` to {' or '.join(able)}.")
        return self._models[name or able[0]]
