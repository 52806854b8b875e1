"""Settings from options, then the environment, then a config file."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource, YamlConfigSettingsSource

from unabridged.config.settings import Settings
from unabridged_client.connection import is_loopback
from unabridged_client.errors import InputError


def load_settings(config: Path | None = None, **options: Any) -> Settings:
    """An option that is None was not given."""
    given = {name: value for name, value in options.items() if value is not None}
    try:  # `|` replaces a setting whole, so the models of two sources never mix
        return Settings(**(_read(config) if config else {}) | EnvSettingsSource(Settings)() | given)
    except ValidationError as error:
        faults = ((".".join(map(str, each["loc"])), each["msg"]) for each in error.errors())
        causes = " ".join(f"{at and f'{at}: '}{why}." for at, why in faults)
        raise InputError(f"Bad setting. {causes.replace('Value error, ', '')}") from None


def check_exposure(settings: Settings) -> None:
    """Refuse to serve the network without a key, unless the operator has said so."""
    if not (is_loopback(settings.host) or settings.api_key or settings.allow_anonymous):
        raise InputError(
            f"On {settings.host}, anyone who can reach this machine could read every document. "
            "Give an --api-key, or say that you mean it with --allow-anonymous."
        )


def check_shared_store(settings: Settings) -> None:
    if not settings.redis:
        raise InputError("A cluster needs --redis: the embedded store is one machine's file.")


def _read(config: Path) -> dict[str, Any]:
    # Given a path, the source would skip a pipe or a missing file in silence, and refuse UTF-16.
    file: Any = SimpleNamespace(is_file=lambda: True, open=lambda **_: config.open("rb"))
    try:
        fields = YamlConfigSettingsSource(Settings, file, deep_merge=True).yaml_data
    except OSError as error:
        raise InputError(f"Cannot read {config}: {error.strerror}.") from None
    except yaml.YAMLError as error:  # its own message quotes the line, which may hold a key
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"{config} is not valid YAML{place}.") from None
    except AttributeError:  # without `deep_merge`, the source would take a list for pairs
        raise InputError(f"{config} must map the names of settings to their values.") from None
    fields = {"model" if name == "models" else name: value for name, value in fields.items()}
    if unknown := sorted(fields.keys() - Settings.model_fields.keys()):
        raise InputError(f"{config} has a setting that does not exist: {unknown[0]}.")
    return fields
