"""How surprising a language model finds a document."""

from typing import Literal

from pydantic import Field

from unabridged_client.schema.common import Options, Place, Reply, Request


class PerplexityOptions(Options):
    task: Literal["perplexity"] = "perplexity"
    by: Literal["document", "passage"] = Field(
        default="document", description="`passage` also scores about each 500 characters."
    )
    memory: bool = Field(default=True, description="If false, each window is read alone.")


class PerplexityRequest(PerplexityOptions, Request):
    pass


class PassagePerplexity(Place):
    perplexity: float = Field(description="Given the text before it.")
    preview: str = Field(description="How it begins.")


class PerplexityReply(Reply):
    perplexity: float = Field(description="e to the mean loss of a token. Lower is more usual.")
    passages: list[PassagePerplexity] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )
