"""Stored documents, and the readings that run on them in the background."""

import operator
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from unabridged_client.schema.classify import ClassifyOptions
from unabridged_client.schema.common import (
    DocumentText,
    Items,
    Metadata,
    Name,
    Options,
    Strict,
    Where,
)
from unabridged_client.schema.tasks import AnyOptions, AnyReply, LaterOptions, LaterReply

Outcome = Literal["added", "replaced", "updated", "unchanged"]


class DocumentOptions(Strict):
    """What can be asked for when a document is created."""

    classify: str | None = Field(
        default=None, description="Classify with this model; empty for the one."
    )
    readings: Items[AnyOptions] = Field(default=[], description="Requests to start.")
    ttl: int | None = Field(
        default=None, ge=1, description="Seconds to keep it after its last use."
    )
    charset: str = Field(
        default="", max_length=100, description="A text file's encoding, instead of detecting it."
    )
    verbatim: bool = Field(
        default=False, description="The bytes are UTF-8 text, whatever they look like."
    )
    name: Name | None = Field(default=None, description="Its file's name, unless set.")
    collection: Name | None = Field(
        default=None,
        description="Index it for search in this one, and keep it until it is deleted.",
    )
    place: Name | None = Field(
        default=None,
        description="Where its file lies; its name, unless set. A collection has one for each.",
    )
    sha256: str | None = Field(
        default=None,
        pattern="^[0-9a-f]{64}$",
        description="Of its bytes. If its place has those already, they need not be sent.",
    )
    metadata: Metadata = Field(default={}, description="A JSON object, to filter documents by.")
    checksum: Name | None = Field(
        default=None, description="Yours to choose, to tell later whether a file has changed."
    )

    @property
    def all_readings(self) -> list[Options]:
        named = [] if self.classify is None else [ClassifyOptions(model=self.classify or None)]
        return [*named, *self.readings]


class DocumentRequest(DocumentOptions):
    text: DocumentText


class ReadingStatus(BaseModel):
    """A request that runs in the background."""

    id: str
    request: AnyOptions | LaterOptions = Field(union_mode="left_to_right")
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: float = Field(default=0, description="The share read of the text that has arrived.")
    result: AnyReply | LaterReply | None = Field(
        default=None, union_mode="left_to_right", description="So far, until it is done."
    )
    error: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def task(self) -> str:
        return self.request.task


class Filter(Strict):
    name: str | None = None
    collection: str | None = None
    where: Where | None = None


class DocumentSummary(BaseModel):
    id: str
    name: str | None = None
    collection: str | None = None
    metadata: Metadata = {}
    checksum: str | None = None
    outcome: Outcome | None = Field(default=None, description="Of adding it to its collection.")
    status: Literal["uploading", "extracting", "complete", "failed"]
    progress: float = Field(
        default=0, description="The share that has been extracted: 0 at first, 1 once complete."
    )
    error: str | None = Field(default=None, description="Why a failed one cannot be read.")
    size: int = Field(description="Bytes stored.")
    format: str | None = Field(default=None, description="Such as text, pdf, docx or email.")
    encoding: str | None = Field(default=None, description="Of a text file or an HTML page.")
    pages: int | None = Field(default=None, description="Of a PDF or a picture.")
    ocr_pages: list[int] = Field(default=[], description="Those whose text came from OCR.")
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
    warnings: list[str] = Field(default=[], exclude_if=operator.not_)
