"""The service's settings. Each is also an `UNABRIDGED_*` environment variable."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from unabridged.config.keys import parse_key
from unabridged.files.limits import Limits
from unabridged_model.bundle.manifest import Precision
from unabridged_model.reading.task import MAX_QUESTION_TOKENS
from unabridged_model.runtime.choice import Device

DEFAULT_MODELS = {
    "qa": "deepset/roberta-base-squad2",
    "sentiment": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "vectors": "ibm-granite/granite-embedding-small-english-r2",
}

_MIB = 2**20
_REDIS_STRING = 512 * _MIB
_OPEN_REQUESTS = 4000  # besides event streams
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*://[a-z0-9._:\[\]-]+)/?")
_SERVER = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::(\d+))?(?:/[\w.~%/-]*)?", re.ASCII)
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "unabridged"


def _default_traces_url() -> str | None:
    """As OpenTelemetry's own variables give it."""
    base = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "").rstrip("/")
    return (
        os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        or (base and f"{base}/v1/traces")
        or None
    )


class ReplicaSettings(BaseModel):
    """How a model runs. Each can be set for all models, and again for one."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    precision: Precision = "auto"
    device: Device = "auto"
    threads: PositiveInt | None = None
    cpus: NonNegativeFloat = 0  # reserved in Ray; 0 lets a busy model use an idle one's cores
    gpus: Annotated[float, Field(gt=0, le=1)] | None = None

    replicas: PositiveInt = 1
    min_replicas: NonNegativeInt | None = None
    max_replicas: PositiveInt | None = None
    target_slices: PositiveFloat = 2  # open in each replica, on average
    upscale_delay: NonNegativeFloat = 5
    downscale_delay: NonNegativeFloat = 120
    max_queue: PositiveInt = 64  # requests for each replica
    background_slices: PositiveInt = 8  # for each replica

    @property
    def most_replicas(self) -> int:
        return self.max_replicas or max(self.replicas, self.min_replicas or 0)

    @property
    def fewest_replicas(self) -> int:
        default = min(self.replicas, self.most_replicas)
        return default if self.min_replicas is None else self.min_replicas


class ModelSettings(ReplicaSettings):
    source: str = Field(min_length=1)


class Settings(BaseSettings, ReplicaSettings):
    model_config = SettingsConfigDict(
        env_prefix="UNABRIDGED_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    model: Annotated[dict[str, ModelSettings], NoDecode] = Field(
        default={name: ModelSettings(source=source) for name, source in DEFAULT_MODELS.items()},
        min_length=1,
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    ray_address: str | None = None
    ingress_replicas: PositiveInt = 1
    redis: SecretStr | None = None
    redis_replicas: NonNegativeInt = 0  # that must have a write before it is acknowledged
    data_dir: Path = Field(default_factory=_default_data_dir)
    index_dir: Path | None = None

    api_key: Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)] = []
    allow_anonymous: bool = False
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    allowed_origins: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []

    second_reader: str | None = None
    second_reader_model: str | None = None
    second_reader_key: SecretStr | None = None
    second_reader_timeout: PositiveFloat = 30

    max_request_size: ByteSize = ByteSize(32 * _MIB)
    max_size_in_flight: ByteSize = ByteSize(1024 * _MIB)
    max_document_size: ByteSize = Field(default=ByteSize(256 * _MIB), le=_REDIS_STRING)
    extraction_seconds: PositiveFloat = Limits.seconds
    extraction_memory: ByteSize = ByteSize(Limits.memory)
    max_tenant_size: ByteSize = ByteSize(16 * 1024 * _MIB)
    max_tenant_documents: PositiveInt = 100_000
    max_questions: PositiveInt = 64
    max_question_tokens: PositiveInt = MAX_QUESTION_TOKENS
    max_readings: PositiveInt = 256
    max_listeners: PositiveInt = 1000
    idle_timeout: PositiveFloat = 60
    deadline: PositiveFloat = 600
    drain_seconds: PositiveFloat = 25
    room_timeout: PositiveFloat = 60
    document_ttl: PositiveInt = 24 * 3600
    max_document_ttl: PositiveInt = 365 * 24 * 3600

    memory_budget: ByteSize = ByteSize(1024 * _MIB)
    memory_ttl: PositiveFloat = 300
    slice_windows: PositiveInt = 32
    slice_seconds: PositiveFloat = 4

    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    traces_url: str | None = Field(default_factory=_default_traces_url)

    @property
    def file_limits(self) -> Limits:
        return Limits(self.max_document_size, self.extraction_seconds, self.extraction_memory)

    @property
    def max_open_requests(self) -> int:
        return _OPEN_REQUESTS + self.max_listeners

    def of_model(self, name: str) -> Self:
        """These settings, with one model's own in place of the common ones."""
        own = self.model.get(name)
        overrides = own.model_dump(exclude_unset=True, exclude={"source"}) if own else {}
        if "replicas" in overrides:
            overrides = {"min_replicas": None, "max_replicas": None} | overrides
        return self.model_copy(update=overrides)

    @field_validator("model", mode="before")
    @classmethod
    def _parse_models(cls, value: Any) -> Any:
        """Take NAME=SOURCE pairs, or a mapping from names to sources or to settings."""
        value = _split(value)
        if isinstance(value, list):
            pairs = [str(pair).partition("=")[::2] for pair in value]
            if not all(source for _, source in pairs):
                raise ValueError(f"write NAME=SOURCE, as in qa={DEFAULT_MODELS['qa']}")
            if len(value := dict(pairs)) < len(pairs):
                raise ValueError("two models have the same name")
        if not isinstance(value, dict):
            return value
        for name in value:
            if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", str(name), re.ASCII):
                raise ValueError(f"the name {name!r} is not letters, digits, `.`, `-` and `_`")
        return {k: {"source": v} if isinstance(v, str) else v for k, v in value.items()}

    @field_validator("api_key")
    @classmethod
    def _check_keys(cls, entries: list[SecretStr]) -> list[SecretStr]:
        parsed = {parse_key(entry.get_secret_value()) for entry in entries}
        if len(dict(parsed)) < len(parsed):
            raise ValueError("one key is given to two tenants")
        return entries

    @field_validator("allowed_origins")
    @classmethod
    def _check_origins(cls, origins: list[str]) -> list[str]:
        """As a browser writes them: in lower case, with no final slash and no default port."""
        matches = [_ORIGIN.fullmatch(origin.lower()) for origin in origins if origin]
        if not all(matches):
            raise ValueError("write each in full and with no path, as in https://app.example.com")
        return [_DEFAULT_PORT.sub(r"\1\2", match[1]) for match in matches if match]

    @field_validator("second_reader")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        """It has no password and no query, since an address is not kept secret."""
        if address and not ((own := _SERVER.fullmatch(address)) and int(own[1] or 0) < 2**16):
            raise ValueError("write it as in http://127.0.0.1:8080/v1, with no password or query")
        return address and address.rstrip("/")

    @field_validator("traces_url")
    @classmethod
    def _check_collector(cls, address: str | None) -> str | None:
        if address and not re.fullmatch(r"https?://[^\s/]+/\S+", address):
            raise ValueError("write it as in http://127.0.0.1:4318/v1/traces, with its path")
        return address or None

    @field_validator("second_reader_key")
    @classmethod
    def _check_token(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("it may hold only printable ASCII characters, and no space")
        return key

    @model_validator(mode="after")
    def _check_second_reader(self) -> Self:
        if self.second_reader and not self.second_reader_model:
            raise ValueError("second_reader needs second_reader_model, the name of its model")
        return self

    @field_validator("data_dir", "index_dir")
    @classmethod
    def _resolve(cls, path: Path | None) -> Path | None:
        """Ray's processes run with another home and working directory."""
        return path and path.expanduser().resolve()

    @model_validator(mode="after")
    def _check_replicas(self) -> Self:
        for name in self.model:
            if (own := self.of_model(name)).fewest_replicas > own.most_replicas:
                raise ValueError(f"min_replicas is above max_replicas for the model {name!r}")
        if self.redis_replicas and not self.redis:
            raise ValueError("redis_replicas needs redis: the embedded store has no replicas")
        return self
