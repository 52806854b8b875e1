"""Settings from options, then the environment, then a config file."""

import os
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from unabridged.config.keys import is_loopback
from unabridged.config.settings import Settings
from unabridged_model.errors import InputError


def load_settings(config: Path | None = None, **options: Any) -> Settings:
    """An option that is None was not given."""
    given = {name: value for name, value in options.items() if value is not None}
    in_file = _read(config) if config else {}
    unset = {k: v for k, v in in_file.items() if not os.environ.get(f"UNABRIDGED_{k.upper()}")}
    try:
        return Settings(**unset | given)
    except ValidationError as error:
        raise InputError(f"Bad setting. {' '.join(map(_describe, error.errors()))}") from None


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
    try:
        fields = yaml.safe_load(config.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"Cannot read {config}: {error.strerror}.") from None
    except yaml.YAMLError as error:  # its own message quotes the line, which may hold a key
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"{config} is not valid YAML{place}.") from None
    if not isinstance(fields, dict):
        raise InputError(f"{config} must map the names of settings to their values.")
    fields = {"model" if name == "models" else str(name): value for name, value in fields.items()}
    if unknown := sorted(fields.keys() - Settings.model_fields.keys()):
        raise InputError(f"{config} has a setting that does not exist: {unknown[0]}.")
    return fields


def _describe(fault: Any) -> str:
    where = ".".join(map(str, fault["loc"]))
    return f"{f'{where}: ' if where else ''}{fault['msg'].removeprefix('Value error, ')}."
