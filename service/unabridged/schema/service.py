"""What the service says of itself: its models, its health and its errors."""

import operator
from typing import Literal, Self

from pydantic import BaseModel, Field

from unabridged.tasks.model import Model, TaughtModel
from unabridged_model.tasks.entailment import is_nli

_TAUGHT = {
    "architecture": "taught",
    "source": "teach",
    "zero_shot": False,
    "calibrated": True,
    "engine": "numpy",
    "device": "cpu",
    "precision": "fp32",
} | dict.fromkeys(["window", "overlap", "memory"], 0)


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
    drafts: bool = Field(
        default=False,
        exclude_if=operator.not_,
        description="Whether an int8 draft reads first, and `precision` verifies its close calls.",
    )

    @classmethod
    def of(cls, model: Model | TaughtModel) -> Self:
        if isinstance(model, TaughtModel):
            own = {
                "name": model.name,
                "fingerprint": model.fingerprint,
                "task": model.manifest.task,
            }
            return cls.model_validate(_TAUGHT | dict(model.manifest) | own)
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
