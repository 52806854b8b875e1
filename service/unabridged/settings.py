"""The service's settings. Each is also an `UNABRIDGED_*` environment variable."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from unabridged_model.reading.runtime import Device, Precision
from unabridged_model.reading.task import MAX_QUESTION_TOKENS

DEFAULT_MODELS = {
    "qa": "deepset/roberta-base-squad2",
    "sentiment": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
}


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "unabridged"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="UNABRIDGED_", env_ignore_empty=True, frozen=True)

    model: Annotated[dict[str, str], NoDecode] = DEFAULT_MODELS
    precision: Precision = "auto"
    device: Device = "auto"
    replicas: PositiveInt = 1
    threads: PositiveInt | None = None

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    redis: SecretStr | None = None
    data_dir: Path = Field(default_factory=_default_data_dir)

    max_request_size: ByteSize = ByteSize(32 * 2**20)
    max_document_size: ByteSize = Field(
        default=ByteSize(256 * 2**20), le=512 * 2**20
    )  # a Redis string
    max_questions: PositiveInt = 64
    max_question_tokens: PositiveInt = MAX_QUESTION_TOKENS
    max_readings: PositiveInt = 256
    deadline: PositiveFloat = 600
    document_ttl: PositiveInt = 24 * 3600
    max_document_ttl: PositiveInt = 365 * 24 * 3600

    memory_budget: ByteSize = ByteSize(2**30)
    memory_ttl: PositiveFloat = 300
    slice_windows: PositiveInt = 32
    slice_seconds: PositiveFloat = 4
    background_slices: PositiveInt = 8

    @field_validator("model", mode="before")
    @classmethod
    def _parse_models(cls, value: str | list[str] | dict[str, str]) -> dict[str, str]:
        """Take NAME=SOURCE pairs, as a list or separated by commas."""
        if isinstance(value, dict):
            return value
        models: dict[str, str] = {}
        for pair in value.split(",") if isinstance(value, str) else value:
            name, _, source = pair.strip().partition("=")
            if not source or not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
                raise ValueError(f"{pair!r} is not NAME=SOURCE, as in qa={DEFAULT_MODELS['qa']}")
            if name in models:
                raise ValueError(f"two models are named {name!r}")
            models[name] = source
        return models

    @field_validator("data_dir")
    @classmethod
    def _resolve(cls, path: Path) -> Path:
        """Ray's processes run with another home and working directory."""
        return path.expanduser().resolve()
