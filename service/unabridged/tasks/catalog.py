"""The models that are served, and which of them a request means."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import overload

from unabridged.config.settings import Settings
from unabridged.errors import NotFoundError
from unabridged.tasks.classify import ClassifyOptions
from unabridged.tasks.embed import EmbedOptions
from unabridged.tasks.model import Matcher, Model, TaughtModel
from unabridged.tasks.plan import Plan
from unabridged.tasks.qa import QAOptions
from unabridged.tasks.rerank import RerankOptions
from unabridged.tasks.schema import Options
from unabridged.tasks.sentences import SentencePlan
from unabridged.tasks.table import ENDPOINTS
from unabridged.tasks.tag import WORDINGS, TagOptions
from unabridged_model.errors import InputError, ModelError
from unabridged_model.tasks.tag_words import span_labels
from unabridged_model.teaching import wordings

AnyModel = Model | TaughtModel
AnyPlan = Plan | SentencePlan


class Catalog:
    def __init__(self, models: Iterable[AnyModel], settings: Settings) -> None:
        self._models = {model.name: model for model in models}
        self._settings = settings
        for name, model in self._models.items():
            if isinstance(model, TaughtModel) and (base := model.manifest.base):
                if not (found := [x for x in self if base.is_of(x.manifest)]):
                    raise ModelError(f"{base.source} is not the model that {name!r} was taught on.")
                # Search has stored its own model's vectors already.
                own = min(found, key=lambda x: x is not self.vectors)
                self._models[name] = replace(model, base=own)

    def __iter__(self) -> Iterator[Model]:
        """Those that have replicas."""
        return (model for model in self._models.values() if isinstance(model, Model))

    @property
    def models(self) -> list[AnyModel]:
        return list(self._models.values())

    @overload
    def plan(self, options: QAOptions | EmbedOptions | RerankOptions) -> Plan: ...

    @overload
    def plan(self, options: Options) -> AnyPlan: ...

    def plan(self, options: Options) -> AnyPlan:
        ENDPOINTS[options.task].check_lengths(options, self._settings)
        if isinstance(options, TagOptions) and options.wordings:
            return self._plan_wordings(options)
        model = self._choose(options)
        if isinstance(model, TaughtModel):
            assert isinstance(options, TagOptions | ClassifyOptions)
            passages = (
                self.plan(EmbedOptions.for_search(model.base, "passage")) if model.base else None
            )
            return SentencePlan(options, model, passages)
        tasks = ENDPOINTS[options.task].plan(options, model, self._settings)
        return Plan(options, model, tuple(tasks))

    @property
    def vectors(self) -> Model | None:
        """The model that search uses: the one named `vectors`, or else the first that gives any."""
        able = [model for model in self if model.manifest.task == "embed"]
        return min(able, key=lambda model: model.name != "vectors", default=None)

    def search_plans(self) -> tuple[Plan | None, Plan | None]:
        """For the vectors of passages and of a query."""
        if not (model := self.vectors):
            return None, None
        passages, query = (EmbedOptions.for_search(model, by) for by in ("passage", "document"))
        return self.plan(passages), self.plan(query)

    def named(self, name: str) -> AnyModel:
        if name not in self._models:
            raise NotFoundError(f"There is no model {name!r}. Served: {', '.join(self._models)}.")
        return self._models[name]

    def _plan_wordings(self, options: TagOptions) -> SentencePlan:
        passages, query = self.search_plans() if options.needs_vectors else (None, None)
        marks = [WORDINGS, str(wordings.REVISION), *([query.model.fingerprint] if query else [])]
        return SentencePlan(options, Matcher(WORDINGS, "-".join(marks)), passages, query)

    def _choose(self, options: Options) -> AnyModel:
        endpoint, name, served = ENDPOINTS[options.task], options.model, ", ".join(self._models)
        bundled = [model for model in self if endpoint.accepts(model.manifest)]
        taught = [
            model
            for model in self.models
            if isinstance(model, TaughtModel) and model.manifest.task == options.task
        ]
        candidates: list[AnyModel] = [*bundled, *taught]
        able = {model.name: model for model in candidates}
        if name is not None and name not in able:
            own = ENDPOINTS[self.named(name).manifest.task]
            cure = f"Use {' or '.join(able)}." if able else f"None here {endpoint.verb}."
            raise InputError(
                f"The model {name!r} {own.verb}; its task is not {endpoint.name}, but {own.name}. "
                f"{cure}"
            )
        if not able:
            raise InputError(
                f"No model here {endpoint.verb}. Served: {served}. Start the service with one, as "
                f"in --model {'='.join(endpoint.default_model)}."
            )
        suited: list[AnyModel] = [*endpoint.suited(options, bundled)]
        if not getattr(options, "candidate_labels", None):
            suited += taught
        if isinstance(options, TagOptions) and (wanted := set(options.labels or ())):
            suited = [x for x in suited if wanted <= set(_labels(x))] or suited
        if name is None and len(suited) > 1:
            names = " or ".join(model.name for model in suited)
            raise InputError(f"Several models can do this. Set `model` to {names}.")
        return able[name or suited[0].name]


def _labels(model: AnyModel) -> Iterable[str]:
    return span_labels(model.manifest.labels) if isinstance(model, Model) else model.manifest.labels
