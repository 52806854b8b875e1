"""The models that are served, and which of them a request means."""

from collections.abc import Iterable, Iterator

from unabridged.config.settings import Settings
from unabridged.errors import NotFoundError
from unabridged.tasks.embed import EmbedOptions
from unabridged.tasks.model import Model
from unabridged.tasks.plan import Plan
from unabridged.tasks.schema import Options
from unabridged.tasks.table import ENDPOINTS
from unabridged_model.errors import InputError


class Catalog:
    def __init__(self, models: Iterable[Model], settings: Settings) -> None:
        self._models = {model.name: model for model in models}
        self._settings = settings

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def plan(self, options: Options) -> Plan:
        ENDPOINTS[options.task].check_lengths(options, self._settings)
        model = self._choose(options)
        tasks = ENDPOINTS[options.task].plan(options, model, self._settings)
        return Plan(options, model, tuple(tasks))

    @property
    def vectors(self) -> Model | None:
        """The model that search uses: the one named `vectors`, or else the first that gives any."""
        able = [model for model in self if model.bundle.manifest.task == "embed"]
        return min(able, key=lambda model: model.name != "vectors", default=None)

    def search_plans(self) -> tuple[Plan | None, Plan | None]:
        """For the vectors of passages and of a query."""
        if not (model := self.vectors):
            return None, None
        passages, query = (EmbedOptions.for_search(model, by) for by in ("passage", "document"))
        return self.plan(passages), self.plan(query)

    def named(self, name: str) -> Model:
        if name not in self._models:
            raise NotFoundError(f"There is no model {name!r}. Served: {', '.join(self._models)}.")
        return self._models[name]

    def _choose(self, options: Options) -> Model:
        endpoint, name, served = ENDPOINTS[options.task], options.model, ", ".join(self._models)
        able = {model.name: model for model in self if endpoint.accepts(model.bundle.manifest)}
        if name is not None and name not in able:
            own = ENDPOINTS[self.named(name).bundle.manifest.task]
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
        suited = [model.name for model in endpoint.suited(options, list(able.values()))]
        if name is None and len(suited) > 1:
            raise InputError(f"Several models can do this. Set `model` to {' or '.join(suited)}.")
        return able[name or suited[0]]
