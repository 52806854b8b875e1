"""The models that are served, and which of them a request means."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, overload

from unabridged.config.settings import Settings
from unabridged.engine.consulting import SecondReader
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.focus import Focus
from unabridged.engine.judging import Judging
from unabridged.engine.model import Matcher, Model, TaughtModel
from unabridged.engine.plan import Encoder, Plan
from unabridged.engine.sentences import SentencePlan, plain
from unabridged_client.errors import InputError, ModelError, NotFoundError, OtherVersionError
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_client.schema.common import Options
from unabridged_client.schema.embed import EmbedOptions
from unabridged_client.schema.judge import JudgeOptions
from unabridged_client.schema.rerank import RerankOptions
from unabridged_client.schema.tag import WORDINGS, TagOptions
from unabridged_model.tasks.tag_words import span_labels
from unabridged_model.teaching import wordings

AnyModel = Model | TaughtModel
AnyPlan = Plan | Focus | Judging | SentencePlan


class Catalog:
    def __init__(self, models: Iterable[AnyModel], settings: Settings) -> None:
        self._models = {model.name: model for model in models}
        self._settings = settings
        self.second = SecondReader.of(settings)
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
    def plan(self, options: EmbedOptions | RerankOptions) -> Plan: ...

    @overload
    def plan(self, options: Options) -> AnyPlan: ...

    def plan(self, options: Options) -> AnyPlan:
        ENDPOINTS[options.task].check_lengths(options, self._settings)
        if not (pinned := options.fingerprint):
            return self._plan(options)
        # A stored reading is shared by all who ask the same, so its request holds no pin.
        plan = self._plan(options.model_copy(update={"fingerprint": None}))
        if pinned != plan.model.fingerprint:
            raise OtherVersionError(plan.model.name, plan.model.fingerprint, pinned)
        return plan

    def _plan(self, options: Options) -> AnyPlan:
        if isinstance(options, TagOptions) and options.wordings:
            return self._plan_wordings(options)
        model = self._choose(options)
        if isinstance(model, TaughtModel):
            assert isinstance(options, TagOptions | ClassifyOptions | JudgeOptions)
            return SentencePlan(options, model, self._encoder_of(model.base), self.second)
        plan = Plan(
            options, model, tuple(ENDPOINTS[options.task].plan(options, model, self._settings))
        )
        if isinstance(options, JudgeOptions):
            return Judging(plan, self.encoder, self.second)
        return Focus(plan, self.encoder) if options.is_focused else plan

    @property
    def vectors(self) -> Model | None:
        """The model that search uses: the one named `vectors`, or else the first that gives any."""
        able = [model for model in self if model.manifest.task == "embed"]
        return min(able, key=lambda model: model.name != "vectors", default=None)

    @cached_property
    def encoder(self) -> Encoder | None:
        return self._encoder_of(self.vectors)

    def named(self, name: str) -> AnyModel:
        if name not in self._models:
            raise NotFoundError(f"There is no model {name!r}. Served: {', '.join(self._models)}.")
        return self._models[name]

    def _encoder_of(self, model: Model | None) -> Encoder | None:
        if not model:
            return None

        def plan(by: Literal["document", "passage"], *usual: str) -> Plan:
            name = next((name for name in usual if model.manifest.prompts.get(name)), None)
            return self.plan(EmbedOptions(model=model.name, by=by, prompt_name=name))

        usual = "document", "passage", "corpus"
        return Encoder(plan("passage", *usual), plan("document", *usual), plan("document", "query"))

    def _plan_wordings(self, options: TagOptions) -> SentencePlan:
        encoder = self.encoder if options.needs_vectors else None
        name = f"{WORDINGS}-{wordings.REVISION}"
        mark = f"{name}-{encoder.query.model.fingerprint}" if encoder else name
        return SentencePlan(options, Matcher(WORDINGS, mark), encoder)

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
        bundled = endpoint.suited(options, bundled)
        suited: list[AnyModel] = [*bundled]
        if not getattr(options, "candidate_labels", None):
            suited = [*(x for x in bundled if x.manifest.head != "language"), *taught] or suited
        if isinstance(options, TagOptions) and (wanted := set(options.labels or ())):
            suited = [x for x in suited if wanted <= set(_labels(x))] or suited
        if isinstance(options, JudgeOptions):  # one that was taught them judges them better
            asked = {plain(statement) for statement in options.statements}
            knowing = [x for x in taught if asked <= set(map(plain, x.manifest.labels))]
            suited = [*(knowing or bundled or taught)]
        if name is None and len(suited) > 1:
            names = " or ".join(model.name for model in suited)
            raise InputError(f"Several models can do this. Set `model` to {names}.")
        return able[name or suited[0].name]


def _labels(model: AnyModel) -> Iterable[str]:
    return span_labels(model.manifest.labels) if isinstance(model, Model) else model.manifest.labels
