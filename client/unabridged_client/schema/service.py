"""What the service says of itself: its models, its health and its errors."""

import operator
from typing import Literal

from pydantic import BaseModel, Field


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
    lessons: dict[str, bool] = Field(
        default={},
        exclude_if=operator.not_,
        description="The review fields that teaching tried, each as NAME:DIGEST of its wordings, "
        "and whether it improved them.",
    )


class ModelList(BaseModel):
    models: list[ModelInfo]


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
