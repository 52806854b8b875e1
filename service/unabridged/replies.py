"""What users get back."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from unabridged.requests import AnyOptions
from unabridged_model.reading.manifest import Head, TaskName


class Usage(BaseModel):
    tokens: int = Field(description="Document tokens read.")
    windows: int | None = Field(description="Over all questions; null until the end is reached.")
    windows_read: int


class DocumentRead(BaseModel):
    """The stored document that a result is about."""

    id: str
    complete: bool = Field(description="False if more text may still be appended.")


class Reply(BaseModel):
    model: str
    fingerprint: str = Field(description="Names the bundle, the precision and the runtime.")
    usage: Usage
    warnings: list[str]
    document: DocumentRead | None = None


class ClassifyReply(Reply):
    label: str | None = None
    scores: dict[str, float]
    labels: list[str] | None = Field(
        default=None, description="Multi-label: those of at least 0.5."
    )
    value: float | None = Field(default=None, description="Regression: the first output.")


class Answer(BaseModel):
    text: str
    start: int = Field(description="In Unicode code points: the answer is `text[start:end]`.")
    end: int
    page: int | None = Field(description="From 1, where the text has form feeds.")
    score: float


class QuestionResult(BaseModel):
    question: str
    answers: list[Answer]
    no_answer_score: float


class QAReply(Reply):
    results: list[QuestionResult]


class ReadingStatus(BaseModel):
    """A classify or QA request that runs in the background."""

    id: str
    request: AnyOptions
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: float = Field(default=0, description="The share read of the text that has arrived.")
    result: ClassifyReply | QAReply | None = Field(
        default=None, description="So far, until it is done."
    )
    error: str | None = None


class DocumentSummary(BaseModel):
    id: str
    status: Literal["uploading", "complete"]
    size: int = Field(description="Bytes stored.")
    characters: int
    created_at: datetime
    ttl: int
    warnings: list[str]


class DocumentStatus(DocumentSummary):
    expires_at: datetime
    readings: list[ReadingStatus]


class DocumentList(BaseModel):
    documents: list[DocumentSummary]
    next: str | None = Field(description="Pass this as `after` for the next page.")


class ModelInfo(BaseModel):
    name: str
    task: TaskName
    head: Head
    labels: list[str]
    source: str
    architecture: str
    window: int
    overlap: int
    memory: int
    fingerprint: str
    engine: str
    device: str
    precision: str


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
