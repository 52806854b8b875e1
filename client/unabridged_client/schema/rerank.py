"""Reranking: documents of any length, in the order of how well they answer a query."""

import json
import operator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from unabridged_client.schema.common import (
    Name,
    Options,
    Place,
    Reply,
    Request,
    readable,
)
from unabridged_client.text.checks import check_text, is_blank

MAX_DOCUMENTS = 1000  # as Cohere advises

_NO_EFFECT = "As in Cohere's API. It has no effect, since every document is read whole."


class RerankOptions(Options):
    task: Literal["rerank"] = "rerank"
    query: Annotated[str, readable("query")]
    top_n: int | None = Field(default=None, ge=1, description="Give only this many results.")
    prompt_name: str | None = Field(
        default=None, exclude_if=operator.not_, description="One of the model's prompts."
    )


class RerankRequest(RerankOptions, Request):
    sources = "documents", "text", "document_id"

    documents: list[str | dict[str, Any]] | None = Field(
        default=None, min_length=1, max_length=MAX_DOCUMENTS, fail_fast=True
    )
    rank_fields: list[Name] | None = Field(
        default=None, max_length=64, description="What is read of an object; `text`, unless set."
    )
    return_documents: bool | None = Field(default=None, description="Give each with its result.")
    max_chunks_per_doc: int | None = Field(default=None, description=_NO_EFFECT)
    max_tokens_per_doc: int | None = Field(default=None, description=_NO_EFFECT)
    priority: int | None = Field(default=None, description="As in Cohere's API. It has no effect.")

    @model_validator(mode="after")
    def _has_texts(self) -> Self:
        for number, document in enumerate(self.documents or ()):
            if isinstance(document, dict):
                if lost := [x for x in self._ranked if not isinstance(document.get(x), str)]:
                    raise ValueError(f"the document at index {number} has no text {lost[0]!r}")
                document = json.dumps(document, ensure_ascii=False, default=str)
            if not is_blank(document):
                check_text(document, f"document at index {number}")
        return self

    @property
    def _ranked(self) -> list[str]:
        return list(dict.fromkeys(self.rank_fields or ["text"]))

    @property
    def texts(self) -> list[str] | None:
        if not self.documents:
            return None
        return [
            each if isinstance(each, str) else "\n".join(each[name] for name in self._ranked)
            for each in self.documents
        ]


class Relevance(Place):
    """Its place is that of the document's best window."""

    index: int = Field(description="Of the document, in the request.")
    relevance_score: float = Field(description="From 0 to 1: the sigmoid of `logit`.")
    logit: float
    document: dict[str, Any] | None = Field(
        default=None, exclude_if=operator.not_, description="With `return_documents`."
    )


class RerankReply(Reply):
    results: list[Relevance] = Field(description="The best first.")
