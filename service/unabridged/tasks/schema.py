"""What the requests and replies of all tasks have in common."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from unabridged_model.errors import InputError
from unabridged_model.text.tokens import check_text

M = TypeVar("M", bound=BaseModel)

_MAX_FAULTS = 5


def readable(name: str) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str):
            check_text(value, name)
        return value

    return BeforeValidator(check)


DocumentText = Annotated[str, readable("text")]


class Strict(BaseModel):
    """A misspelt option is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Options(Strict):
    """A request, less its text.

    Classify and QA leave `task` out when they are written, since the first client refuses it.
    """

    task: str
    model: str | None = Field(default=None, description="Needed if several models serve the task.")

    def identity(self) -> dict[str, Any]:
        """What sets this request apart. A new option with a default does not change it."""
        return self.model_dump(exclude_defaults=True) | self.model_dump(include={"task"})


class Source(Strict):
    text: DocumentText | None = None
    document_id: str | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.text is None) == (self.document_id is None):
            raise ValueError("give either `text` or `document_id`")
        return self


class Request(Options, Source):
    """Options, and what to read."""


class Usage(BaseModel):
    tokens: int = Field(description="In the document, as far as it has been gone through.")
    windows: int | None = Field(description="Over all questions; null until the end is reached.")
    windows_read: int


class DocumentRead(BaseModel):
    """The stored document that a result is about."""

    id: str
    complete: bool = Field(description="False if more text may still be appended.")


class Reply(BaseModel):
    model: str
    fingerprint: str = Field(description="Names the bundle, the precision and the runtime.")
    usage: Usage
    warnings: list[str]
    document: DocumentRead | None = None


class Place(BaseModel):
    start: int = Field(description="In Unicode code points: this is `text[start:end]`.")
    end: int
    page: int | None = Field(description="Where it starts, from 1, if the text has form feeds.")

    @staticmethod
    def of(found: Any, has_pages: bool) -> "Place":
        """Where something is that has a `start`, an `end` and a `page`."""
        return Place(start=found.start, end=found.end, page=found.page if has_pages else None)


def validated(kind: type[M], fields: object) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error.errors())) from None


def describe(faults: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's complaints as a sentence or two. They never echo a value: it may be a book."""
    sentences = []
    for fault in list(faults)[:_MAX_FAULTS]:
        where = ".".join(str(part) for part in fault["loc"] if part != "body")
        if fault["type"] == "json_invalid":
            place = f" at character {where}" if where.isdigit() else ""
            sentences.append(f"The JSON is not valid{place}: {fault['ctx']['error']}.")
        else:
            message = fault["msg"].removeprefix("Value error, ")
            sentences.append(f"{f'`{where}`' if where else 'The request'}: {message}.")
    return " ".join(sentences)
