"""A configured model, exported if need be and ready to serve."""

from unabridged.config.settings import Settings
from unabridged.tasks.model import Model
from unabridged_export.cache import resolve
from unabridged_model.errors import InputError
from unabridged_model.reading.memory import stored_size


def load_model(name: str, settings: Settings) -> Model:
    """Its runtime is chosen for the machine that this runs on."""
    own = settings.of_model(name)
    model = Model.of(name, resolve(settings.model[name].source, own.precision), own)
    manifest = model.bundle.manifest
    if manifest.memory and stored_size(manifest) > settings.memory_budget:
        raise InputError(
            f"One memory of {name!r} takes {stored_size(manifest):,} bytes, more than the whole "
            "budget. Raise UNABRIDGED_MEMORY_BUDGET."
        )
    return model
