"""What users get back."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from unabridged.requests import AnyOptions
from unabridged_model.bundle.manifest import Head, TaskName


class Usage(BaseModel):
    tokens: int = Field(description="In the document, as far as it has been gone through.")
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


class Place(BaseModel):
    start: int = Field(description="In Unicode code points: this is `text[start:end]`.")
    end: int
    page: int | None = Field(description="Where it starts, from 1, if the text has form feeds.")


class Verdict(BaseModel):
    label: str | None = None
    scores: dict[str, float]
    labels: list[str] | None = Field(
        default=None, description="Multi-label: those that reach the threshold."
    )
    value: float | None = Field(default=None, description="Regression: the first output.")


class Evidence(Place):
    label: str
    score: float = Field(description="The label's score on this passage alone.")
    text: str


class WindowScores(Place):
    scores: dict[str, float]


class ParagraphLabel(Verdict, Place):
    preview: str = Field(description="How the paragraph begins.")


class ClassifyReply(Verdict, Reply):
    logits: dict[str, float] | None = Field(
        default=None, description="Pooled, before softmax or sigmoid. Null for zero-shot labels."
    )
    evidence: list[Evidence] = Field(
        default=[], description="The passages that weigh most for each label given, best first."
    )
    window_scores: list[WindowScores] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )
    paragraphs: list[ParagraphLabel] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )


class Answer(Place):
    text: str
    score: float = Field(description="From 0 to 1, on one scale for all windows and documents.")
    context: str = Field(default="", description="The answer and some text around it.")
    context_start: int = 0


class QuestionResult(BaseModel):
    question: str
    answers: list[Answer]
    no_answer_score: float = Field(description="1 less the score of the best span.")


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
    status: Literal["uploading", "extracting", "complete", "failed"]
    error: str | None = Field(default=None, description="Why a failed one cannot be read.")
    size: int = Field(description="Bytes stored.")
    format: str | None = Field(default=None, description="text, pdf, docx, html or email.")
    encoding: str | None = Field(default=None, description="Of a text file or an HTML page.")
    pages: int | None = Field(default=None, description="Of a PDF.")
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
