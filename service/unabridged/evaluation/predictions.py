"""What the model says of each example, in each way of reading."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from unabridged_client.schema.classify import ClassifyReply
from unabridged_client.schema.common import Reply
from unabridged_client.schema.qa import Answer
from unabridged_model.datasets.dataset import Document


class Prediction(BaseModel):
    """A line of the predictions file."""

    format: Literal[1] = 1
    reading: str
    document: str
    windows_read: int
    seconds: float
    warnings: list[str]

    @classmethod
    def of(cls, document: Document, reply: Reply, reading: str, seconds: float, **own: Any) -> Self:
        return cls(
            reading=reading,
            document=document.id,
            windows_read=reply.usage.windows_read,
            seconds=seconds,
            warnings=reply.warnings,
            **cls.fields_of(document, reply) | own,
        )

    @staticmethod
    def fields_of(document: Document, reply: Any) -> dict[str, Any]:
        """Those that the task adds."""
        return {}

    @property
    def credit(self) -> float:
        """From 0 to 1, where the task's first figure is a mean over examples."""
        raise NotImplementedError


class LabelPrediction(Prediction):
    expected: list[str]
    predicted: list[str]
    scores: dict[str, float]
    logits: list[float] = Field(exclude=True)  # pooled, before any calibration

    @staticmethod
    def fields_of(document: Document, reply: ClassifyReply) -> dict[str, Any]:
        return {"expected": document.labels, "predicted": reply.given, "scores": reply.scores}

    @property
    def credit(self) -> float:
        return float(set(self.expected) == set(self.predicted))


class AnswerPrediction(Prediction):
    id: str
    question: str
    expected: list[str]
    predicted: Answer | None
    no_answer_score: float
    f1: float
    exact_match: bool
    # Of the best span, even if it was withheld, and before any calibration.
    log_odds: float | None = Field(exclude=True)
    span_f1: float = Field(exclude=True)

    @property
    def credit(self) -> float:
        return self.f1
