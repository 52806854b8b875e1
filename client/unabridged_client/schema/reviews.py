"""A review's request, its progress, its rows and their cells."""

import operator
from datetime import datetime
from typing import Annotated, Literal

import pydantic
from pydantic import BaseModel

from unabridged_client.errors import InputError
from unabridged_client.schema.common import (
    Among,
    Name,
    Section,
    SettledBy,
    Status,
    Strict,
    readable,
)
from unabridged_client.schema.fields import Fields, Kind

MAX_DOCUMENTS, MAX_CELLS = 10_000, 250_000  # in one review on the service


class Amount(BaseModel, frozen=True):
    amount: int | float
    currency: str | None = pydantic.Field(description="An ISO code, or as written if that is open.")

    def __str__(self) -> str:
        number = f"{self.amount:,}"
        cents = "0" * (len(number.partition(".")[2]) == 1)
        return (
            f"{number}%"
            if self.currency == "%"
            else f"{self.currency or ''} {number}{cents}".strip()
        )


class Duration(BaseModel, frozen=True):
    count: int | float
    unit: Literal["hour", "day", "business day", "week", "month", "year"]

    def __str__(self) -> str:
        return f"{self.count:,} {self.unit}{'s' * (self.count != 1)}"


Value = str | list[str] | Amount | Duration


class Cell(BaseModel, frozen=True):
    status: Status
    value: Value | None = None
    quote: str | None = pydantic.Field(default=None, description="This is `text[start:end]`.")
    start: int | None = None
    end: int | None = None
    page: int | None = None
    section: Section = None
    score: float = 0
    note: str | None = pydantic.Field(default=None, description="Any doubt, or a table's headings.")
    kind: Kind | str  # a later version may have more
    settled_by: SettledBy = None
    checked: bool = pydantic.Field(
        default=False,
        exclude_if=operator.not_,
        description="A person has confirmed or corrected it.",
    )
    outdated: bool = pydantic.Field(
        default=False,
        exclude_if=operator.not_,
        description="A person had checked it in an earlier version of the file, so it is unsure.",
    )

    @property
    def shown(self) -> str:
        """The value as a person would write it."""
        return "; ".join(self.value) if isinstance(self.value, list) else str(self.value or "")


class Row(BaseModel):
    file: str
    document_id: str | None = None
    text_digest: str | None = pydantic.Field(default=None, description="It changes with the text.")
    cells: dict[str, Cell] = {}
    warnings: list[str] = []
    error: str | None = pydantic.Field(default=None, description="Why it has no cells.")


class FieldsRequest(Strict):
    fields: Fields


class ReviewRequest(FieldsRequest, Among):
    sources = "collection", "document_ids"

    document_ids: list[str] | None = pydantic.Field(
        default=None, min_length=1, max_length=MAX_DOCUMENTS, fail_fast=True
    )


class CellName(Strict):
    document_id: Name
    field: Name


class Correction(CellName):
    """What a person says of one cell. With only `found`, it is confirmed as it stands."""

    status: Literal["found", "absent"]
    start: int | None = pydantic.Field(default=None, ge=0, description="Of the right quote.")
    end: int | None = pydantic.Field(default=None, ge=1)
    value: Annotated[str, pydantic.Field(max_length=4000), readable("value")] | None = (
        pydantic.Field(default=None, description="Unless set, it is read from a new quote.")
    )


def check_size(num_documents: int, num_fields: int) -> None:
    """The service builds a table in memory."""
    if num_documents > (most := min(MAX_DOCUMENTS, MAX_CELLS // num_fields)):
        raise InputError(
            f"With these fields a review can have {most:,} documents, not {num_documents:,}. "
            "Split it."
        )


class ReviewStatus(BaseModel):
    id: str
    status: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: float = pydantic.Field(default=0, description="The share of the rows that are done.")
    collection: str | None = None
    documents: int
    reviewed: int = pydantic.Field(default=0, description="Rows that have their cells.")
    failed: int = pydantic.Field(default=0, description="Rows that have an error instead.")
    error: str | None = pydantic.Field(default=None, description="Why it has failed, or waits.")
    created_at: datetime


class ReviewCounts(ReviewStatus):
    fields: list[str]
    unsure: int = pydantic.Field(description="Cells.")
    checked: int = pydantic.Field(description="Cells that a person has confirmed or corrected.")


class ReviewList(BaseModel):
    reviews: list[ReviewStatus] = pydantic.Field(description="The newest first.")
