"""What the service says of itself: its models, its health and its errors."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from unabridged.tasks.model import Model
from unabridged_model.tasks.entailment import is_nli


class ModelInfo(BaseModel):
    name: str
    task: str
    head: str
    labels: list[str]
    zero_shot: bool = Field(description="Whether it takes `candidate_labels`.")
    calibrated: bool
    source: str
    architecture: str
    window: int
    overlap: int
    memory: int
    fingerprint: str
    engine: str
    device: str
    precision: str

    @classmethod
    def of(cls, model: Model) -> Self:
        manifest = model.bundle.manifest
        fields = dict(manifest) | vars(model.runtime) | vars(model)
        abilities = {"zero_shot": is_nli(manifest), "calibrated": model.calibration.is_fitted}
        return cls.model_validate(fields | abilities | {"task": manifest.task})


class ModelList(BaseModel):
    models: list[ModelInfo] = Field(description="Those that classify or answer questions.")
    other_models: list[ModelInfo] = Field(default=[], description="Those of other tasks.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    store: str
    models: list[str]


class Problem(BaseModel):
    """An error, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
