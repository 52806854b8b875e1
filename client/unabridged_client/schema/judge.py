"""Whether a document bears out a statement."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from unabridged_client.schema.common import (
    Items,
    Options,
    Place,
    Reply,
    Request,
    Section,
    SettledBy,
    Status,
    readable,
)

Ruling = Literal["yes", "no", "not_stated"]


class JudgeOptions(Options):
    task: Literal["judge"] = "judge"
    statements: Items[Annotated[str, readable("statement")]] = Field(min_length=1)

    @property
    def needs_vectors(self) -> bool:
        return True


class JudgeRequest(JudgeOptions, Request):
    pass


class Quote(Place):
    section: Section = None
    text: str


class Judgement(BaseModel):
    statement: str
    verdict: Ruling = Field(description="The best guess, whatever the status.")
    status: Status = Field(
        description="A sure yes or no is `found`; a sure `not_stated`, `absent`."
    )
    score: float = Field(description="The chance that the verdict is right.")
    evidence: list[Quote] = Field(description="The sentences that bear on it, the best first.")
    settled_by: SettledBy = None


class JudgeReply(Reply):
    results: list[Judgement]
