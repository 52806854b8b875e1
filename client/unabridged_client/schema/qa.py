"""Extractive question answering."""

import operator
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from unabridged_client.schema.common import (
    Among,
    InTable,
    Items,
    Options,
    Place,
    Reply,
    Request,
    Section,
    Status,
    readable,
)

MAX_ANSWERS = 20  # kept by every reading, so that one reading serves any `top_k`
MAX_ANSWER_TOKENS = 64


class QAOptions(Options):
    task: Literal["qa"] = "qa"
    questions: Items[Annotated[str, readable("question")]] = Field(min_length=1)
    top_k: int = Field(default=1, ge=1, le=MAX_ANSWERS, description="Answers for each question.")
    max_answer_tokens: int = Field(default=MAX_ANSWER_TOKENS, ge=1)
    max_windows: int | None = Field(
        default=None,
        ge=1,
        description="For each question, read only this many windows: those that match it best.",
    )
    allow_no_answer: bool | None = Field(
        default=None,
        description="Unset, an `absent` result has no answers. False gives the best guess even "
        "then, and true leaves out all that score under the model's threshold.",
    )
    focus: bool = Field(
        default=False,
        description="Read only the best passages, packed into one window or `max_windows`.",
    )

    @property
    def is_focused(self) -> bool:
        return self.focus


class QARequest(QAOptions, Request, Among):
    sources = "text", "document_id", "collection", "document_ids"

    per_document: bool = Field(default=False, description="Give one answer for each document.")

    @property
    def is_focused(self) -> bool:
        return self.focus or (self.text is None and self.document_id is None)

    @model_validator(mode="after")
    def _has_documents_to_filter(self) -> Self:
        for name in ["where"] * (self.where is not None) + ["per_document"] * self.per_document:
            if not (self.collection or self.document_ids):
                raise ValueError(f"`{name}` needs `collection` or `document_ids`")
        return self


class Answer(Place):
    section: Section = None
    text: str
    score: float = Field(description="From 0 to 1, on one scale for all windows and documents.")
    status: Status = Field(default="unsure", description="How far this answer can be trusted.")
    context: str = Field(default="", description="The answer and some text around it.")
    context_start: int = 0
    table_cell: InTable = None
    document_id: str | None = Field(
        default=None, exclude_if=operator.not_, description="In a search of several documents."
    )


class QuestionResult(BaseModel):
    question: str
    status: Status = "unsure"  # as are those that were stored without one
    answers: list[Answer]
    no_answer_score: float = Field(description="1 less the score of the best span.")


class QAReply(Reply):
    results: list[QuestionResult]
