"""Vectors: one for a document of any length, or one for each of its passages."""

from typing import Literal

from pydantic import Field

from unabridged_client.schema.common import Options, Place, Reply, Request


class EmbedOptions(Options):
    task: Literal["embed"] = "embed"
    by: Literal["document", "passage"] = Field(
        default="document", description="`passage` gives a vector for about each 500 characters."
    )
    prompt_name: str | None = Field(
        default=None, description="One of the model's prompts, such as `query`."
    )


class EmbedRequest(EmbedOptions, Request):
    pass


class PassageVector(Place):
    vector: list[float]


class EmbedReply(Reply):
    vector: list[float] | None
    passages: list[PassageVector] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )
