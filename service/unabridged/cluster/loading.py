"""The configured models, exported if need be and ready to serve."""

from collections.abc import Callable

from unabridged.config.settings import ModelSettings, Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model, taught_models
from unabridged_client.errors import InputError
from unabridged_export.cache import Export, resolve
from unabridged_model.reading.memory import stored_size


def load_model(name: str, settings: Settings, export: Export | None = None) -> Model:
    """Its runtime is chosen for the machine that this runs on."""
    own = settings.of_model(name)
    model = Model.of(name, resolve(settings.model[name].source, own.precision, export), own)
    manifest = model.bundle.manifest
    if manifest.memory and stored_size(manifest) > settings.memory_budget:
        raise InputError(
            f"One memory of {name!r} takes {stored_size(manifest):,} bytes, more than the whole "
            "budget. Raise UNABRIDGED_MEMORY_BUDGET."
        )
    return model


def load_models(
    settings: Settings, load: Callable[[str, Settings], Model] = load_model
) -> list[Model]:
    """Those that need replicas. The base of a taught model is added, unless it is there."""
    taught = {model.name: model.manifest.base for model in taught_models(settings)}
    models = [load(name, settings) for name in settings.model if name not in taught]
    for name, base in taught.items():
        if base and not any(base.is_of(model.manifest) for model in models):
            own = {f"{name}-base": ModelSettings(source=base.source)}
            models.append(load(f"{name}-base", settings.model_copy(update={"model": own})))
    Catalog([*models, *taught_models(settings)], settings)  # refuses a base that has changed
    return models
