"""Teaching a review's fields from corrections, and what came of it."""

import pydantic
from pydantic import BaseModel

from unabridged_client.schema.common import Name, Strict


class LessonsRequest(Strict):
    review_id: Name = pydantic.Field(description="A review of a collection, with its corrections.")


class Tally(BaseModel, frozen=True):
    """Of one field's cells. The rest are unsure."""

    cells: int = 0
    found_right: int = 0
    found_wrong: int = 0
    absent_right: int = 0
    absent_wrong: int = 0

    @property
    def settled(self) -> int:
        return self.found_right + self.absent_right


class Trial(BaseModel, frozen=True):
    untaught: Tally
    taught: Tally = pydantic.Field(description="Each document by what the others taught.")
    kept: bool = pydantic.Field(description="Whether reviews use what the field was taught.")


class Unused(BaseModel, frozen=True):
    """The corrections of one field that taught nothing, for one reason."""

    field: str
    documents: list[str]
    reason: str


class LessonsReport(BaseModel, frozen=True):
    fields: dict[str, Trial] = {}
    unused: list[Unused] = []
