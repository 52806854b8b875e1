"""The models of one `Reader`. Each is loaded when a request first needs it."""

import threading

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.catalog import AnyModel, AnyPlan, Catalog
from unabridged.engine.endpoints.table import ENDPOINTS
from unabridged.engine.model import Model, TaughtModel
from unabridged_client.schema.common import Options
from unabridged_export.cache import resolve
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import open_runner
from unabridged_model.teaching.taught import Taught, is_taught


class Models:
    def __init__(self, sources: dict[str, str], settings: Settings) -> None:
        self.sources = sources
        self.readers: dict[str, WindowReader] = {}  # of those that are loaded
        self._settings = settings
        self._models: dict[str, AnyModel] = {}
        self._lock = threading.Lock()

    def plan(self, options: Options) -> AnyPlan:
        has_own = not getattr(options, "wordings", None)
        wanted = self.wanted(options.task, options.model) if has_own else {}
        return self.catalog(wanted | (self.wanted("embed") if options.needs_vectors else {})).plan(
            options
        )

    def wanted(self, task: str, name: str | None = None) -> dict[str, str]:
        if name in self.sources:
            return {name: self.sources[name]}
        is_default = self.sources == DEFAULT_MODELS  # then download only the one that is needed
        return dict([ENDPOINTS[task].default_model]) if is_default else self.sources

    def catalog(self, sources: dict[str, str]) -> Catalog:
        models = [self.get(*pair) for pair in sources.items()]
        bases = [x.base for x in models if isinstance(x, TaughtModel) and x.base]
        return Catalog([*models, *bases], self._settings)

    def get(self, name: str, source: str) -> AnyModel:
        with self._lock:
            if name not in self._models:
                self._models[name] = self._load(name, source)
            return self._models[name]

    def _load(self, name: str, source: str) -> AnyModel:
        if not is_taught(source):
            return self._load_bundle(name, source)
        if base := (taught := Taught.open(source)).manifest.base:
            return TaughtModel(name, taught, self._load_bundle(f"{name}-base", base.source))
        return TaughtModel(name, taught)

    def _load_bundle(self, name: str, source: str) -> Model:
        own = self._settings.of_model(name)
        model = Model.of(name, resolve(source, own.precision), own)
        runner = open_runner(model.bundle, model.runtime, own.threads, is_lazy=True)
        self.readers[name] = WindowReader(model.bundle, runner)
        return model
