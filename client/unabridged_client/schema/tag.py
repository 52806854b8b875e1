"""Token labelling: named entities, clauses and other labelled spans."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from unabridged_client.errors import InputError
from unabridged_client.schema.common import Name, Options, Place, Reply, Request, Strict, readable

T = TypeVar("T")


WORDINGS = "wordings"  # the `model` of a request that has them
MAX_WORDINGS = 64  # examples of one clause, and counterexamples


_Text = Annotated[str, Field(max_length=4000), readable("wording")]


class Wording(Strict):
    """A kind of clause, told in words, so that it can be found with no training."""

    description: _Text | None = Field(default=None, description="What such a clause does.")
    examples: list[_Text] = Field(
        default=[], max_length=MAX_WORDINGS, description="How it may be worded."
    )
    counterexamples: list[_Text] = Field(
        default=[], max_length=MAX_WORDINGS, description="Sentences that look like it, but are not."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.description or self.examples):
            raise ValueError("give a `description` or some `examples`")
        return self


class TagOptions(Options):
    task: Literal["tag"] = "tag"
    labels: list[str] | None = Field(
        default=None, min_length=1, max_length=1000, description="Give only spans of these labels."
    )
    wordings: dict[Name, Wording] | None = Field(
        default=None, min_length=1, max_length=100, description="Labels to find with no model."
    )
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The least score of a span. Under 0.5, it also admits the model's guesses.",
    )
    top_k: int | None = Field(default=None, ge=1, description="The best spans of each label.")
    limit: int | None = Field(default=None, ge=1, description="Spans in one reply.")
    after: int = Field(default=0, ge=0, description="The `next` of the reply before.")

    @model_validator(mode="after")
    def _has_one_source_of_labels(self) -> Self:
        if self.wordings and self.model not in (None, WORDINGS):
            raise ValueError("give either `wordings` or `model`")
        return self

    @property
    def needs_vectors(self) -> bool:
        """A description that has no examples is matched by its meaning as well as its words."""
        return not all(each.examples for each in (self.wordings or {}).values())

    def check_labels(self, known: Collection[str]) -> None:
        if unknown := [label for label in self.labels or () if label not in known]:
            raise InputError(
                f"The model has no label {unknown[0][:80]!r}. Its labels are {', '.join(known)}."
            )

    def page(self, spans: Sequence[T]) -> tuple[Sequence[T], int | None]:
        """Those that the reply holds, and its `next`."""
        stop = self.after + (self.limit or len(spans))
        return spans[self.after : stop], stop if stop < len(spans) else None


class TagRequest(TagOptions, Request):
    pass


class TaggedSpan(Place):
    label: str
    text: str
    score: float = Field(description="From 0 to 1: its words' mean, or its best sentence's.")


class TagReply(Reply):
    spans: list[TaggedSpan] = Field(
        description="In the document's order. While a reading runs, only the latest."
    )
    next: int | None = Field(default=None, description="If there are more, pass this as `after`.")
