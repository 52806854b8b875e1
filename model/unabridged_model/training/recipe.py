"""The settings of a training run."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from unabridged_client.errors import InputError, ModelError


class Recipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What is learnt. A stopped run resumes only under the same recipe."""

    epochs: int = Field(default=3, ge=1)
    max_steps: int | None = Field(default=None, ge=0)  # takes the place of `epochs`
    batch_size: int = Field(default=8, ge=1)  # examples in one step of the optimiser
    learning_rate: float | None = Field(default=None, gt=0)
    warmup: float = Field(default=0.1, ge=0, le=1)  # share of the steps
    weight_decay: float = Field(default=0.01, ge=0)
    freeze: int | None = Field(default=None, ge=0)  # the embeddings, and so many layers above
    head_only: bool = False
    lora: int | None = Field(default=None, ge=1)  # the rank of the changes to the layers' weights
    validation_share: float = Field(default=0.1, ge=0, lt=1)
    validate_every: int | None = Field(default=None, ge=1)  # steps; each epoch ends with one anyway
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or (1e-3 if self.head_only else 3e-4 if self.lora else 5e-5)

    @model_validator(mode="after")
    def _learns_one_way(self) -> Self:
        if self.lora and self.head_only:
            raise InputError("--lora trains the layers, and --head-only does not. Choose one.")
        return self

    def check_freeze(self, num_layers: int) -> None:
        if self.freeze is not None and self.freeze > num_layers:
            raise ModelError(
                f"This model has {num_layers} layers, so {self.freeze} cannot be frozen."
            )


class Resources(BaseModel, frozen=True, extra="forbid"):
    """How it is computed. These may change when a run resumes, as after memory ran out."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    bf16: bool | None = None  # None: where the device has instructions for it
    slice_tokens: int = Field(default=4096, ge=1)  # how many tokens' activations are held at once
    checkpoint_activations: bool = False
    save_seconds: float = Field(default=120, ge=0)  # the most work that a kill can lose
