"""Reranking: documents of any length, in the order of how well they answer a query."""

from typing import Annotated, Literal

from pydantic import Field

from unabridged_client.schema.common import (
    MAX_TEXTS,
    DocumentText,
    Options,
    Place,
    Reply,
    Request,
    readable,
)


class RerankOptions(Options):
    task: Literal["rerank"] = "rerank"
    query: Annotated[str, readable("query")]
    top_n: int | None = Field(default=None, ge=1, description="Give only this many results.")


class RerankRequest(RerankOptions, Request):
    sources = "documents", "text", "document_id"

    documents: list[DocumentText] | None = Field(default=None, min_length=1, max_length=MAX_TEXTS)

    @property
    def texts(self) -> list[str] | None:
        return self.documents


class Relevance(Place):
    """Its place is that of the document's best window."""

    index: int = Field(description="Of the document, in the request.")
    relevance_score: float = Field(description="From 0 to 1: the sigmoid of `logit`.")
    logit: float


class RerankReply(Reply):
    results: list[Relevance] = Field(description="The best first.")
