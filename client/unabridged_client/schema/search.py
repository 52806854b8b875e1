"""Collections, and searching them."""

import operator
from typing import Annotated

from pydantic import BaseModel, Field

from unabridged_client.schema.common import Among, InTable, Place, Section, readable

MAX_HITS = 100


class SearchRequest(Among):
    sources = "collection", "document_ids"

    query: Annotated[str, readable("query"), Field(max_length=10_000)]
    top_k: int = Field(default=10, ge=1, le=MAX_HITS)
    rerank: bool | str = Field(
        default=False, description="Order the best passages by a reranker: true, or its name."
    )
    matches: bool = Field(default=False, description="Say where each hit has the query's words.")


class SearchHit(Place):
    section: Section = None
    document_id: str
    name: str | None
    text: str
    score: float = Field(description="Compares hits of one search. Reranked, it is from 0 to 1.")
    table_cell: InTable = None
    matches: list[tuple[int, int]] = Field(
        default=[], exclude_if=operator.not_, description="Each word's start and end in `text`."
    )


class SearchReply(BaseModel):
    hits: list[SearchHit]
    documents: int = Field(description="How many were to be searched.")
    indexed: int = Field(description="How many of those were searched whole.")
    passages: int = Field(description="How many were searched.")
    warnings: list[str]


class CollectionStatus(BaseModel):
    name: str
    documents: int
    indexed: int = Field(description="The documents that search covers whole.")
    failed: int = Field(description="Those that cannot be indexed; `warnings` says why.")
    passages: int
    warnings: list[str]
