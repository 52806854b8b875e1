"""How a bundle's log-odds become scores, as fitted on a user's data or on public data."""

import hashlib
import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from unabridged_client.errors import ModelError
from unabridged_client.schema.common import Status
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.scores import sigmoid

CALIBRATION_FILE = "calibration.json"

# `python -m loadtests.quality.statuses DATA --fit` fits the curve, and judges the borders.
SHIPPED = {"deepset/roberta-base-squad2": {"scale": 0.31, "shift": 0.26}}
_FOUND, _ABSENT = 1.5, -5.0  # log-odds
_SURE = 0.7  # the least fitted chance of an answer that is found


class Calibration(BaseModel, frozen=True, allow_inf_nan=False):
    """The contents of `calibration.json`. The defaults leave the model's own scores as they are."""

    format: Literal[1] = 1
    content_hash: str = ""  # of the bundle that it was fitted for
    num_examples: int = 0

    scale: float = Field(default=1, gt=0)  # positive, so that no ranking changes
    shift: float = 0
    threshold: float = Field(default=0.5, ge=0, le=1)  # the least score of an answer or a label

    @property
    def is_fitted(self) -> bool:
        return self.num_examples > 0

    def score(self, log_odds: float) -> float:
        return float(sigmoid(self.scale * log_odds + self.shift))

    def status(self, score: float) -> Status:
        """Of an answer. Under a threshold that was fitted to a user's data, it is absent."""
        if score < (self.threshold if self.is_fitted else self.score(_ABSENT)):
            return "absent"
        return "found" if score >= (_SURE if self.is_fitted else self.score(_FOUND)) else "unsure"

    def mark(self, fingerprint: str) -> str:
        """A fingerprint that also names this calibration, since scores depend on it."""
        if not self.is_fitted:
            return fingerprint
        digest = hashlib.sha256(f"{fingerprint} {self.model_dump_json()}".encode())
        return digest.hexdigest()[: len(fingerprint)]

    @classmethod
    def of(cls, bundle: Bundle) -> "Calibration":
        file = bundle.path / CALIBRATION_FILE
        cure = "Delete it, then fit it again with `unabridged evaluate --calibrate`."
        try:
            calibration = cls.model_validate(json.loads(file.read_bytes()))
        except FileNotFoundError:
            return cls.model_validate(SHIPPED.get(bundle.manifest.source, {}))
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot read {file}: {error}. {cure}") from error
        if calibration.content_hash != bundle.manifest.content_hash:
            raise ModelError(f"{file} was fitted for another model. {cure}")
        return calibration

    def save(self, bundle: Bundle) -> Path:
        file = bundle.path / CALIBRATION_FILE
        draft = file.with_suffix(".draft")
        sealed = self.model_copy(update={"content_hash": bundle.manifest.content_hash})
        try:
            draft.write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")
            draft.replace(file)
        except OSError as error:
            raise ModelError(
                f"Cannot write {file}: {error.strerror}. Copy the bundle to a writable folder."
            ) from error
        return file
