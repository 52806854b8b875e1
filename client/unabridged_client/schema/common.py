"""What the requests and replies of all tasks have in common."""

import json
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from unabridged_client.errors import InputError
from unabridged_client.text.checks import check_text

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

MAX_TEXTS = 256  # or documents, in one request

_MAX_FAULTS = 5
_MAX_METADATA = 2**16  # characters, as JSON


def readable(name: str) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str):
            check_text(value, name)
        return value

    return BeforeValidator(check)


def _one_complaint(value: object, validate: Callable[[object], object]) -> object:
    """In place of one for each member of the union."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(
            "give a text of up to 1,000 characters, a number, a boolean, or a list of up to 64"
        ) from None


def _is_small(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(metadata, ensure_ascii=False)) > _MAX_METADATA:
        raise ValueError(f"it is longer than the limit of {_MAX_METADATA:,} characters")
    return metadata


def _pause(value: int) -> int:
    """Python changes threads only in Python code. Without this, a long list would hold them all."""
    return value


Items = Annotated[list[T], Field(fail_fast=True)]  # a million wrong ones make one complaint
Id = Annotated[str, Field(max_length=1000)]
DocumentText = Annotated[str, readable("text")]
Name = Annotated[str, readable("name"), Field(max_length=1000)]
Section = Annotated[
    str | None,
    Field(exclude_if=operator.not_, description='Its number and heading, such as "6.1 General".'),
]
SettledBy = Annotated[
    str | None,
    Field(exclude_if=operator.not_, description="The second reader's model, if that settled it."),
]
_Value = Name | bool | int | Annotated[float, Field(allow_inf_nan=False)] | Literal[""]
_Values = _Value | Annotated[list[_Value], Field(max_length=64)]
Metadata = Annotated[
    dict[Name, Annotated[_Values, WrapValidator(_one_complaint)]],
    Field(max_length=64),
    AfterValidator(_is_small),
]
Where = Metadata
Pin = Annotated[
    Name | None,
    Field(exclude_if=operator.not_, description="Get 409 if the model has another fingerprint."),
]
Status = Literal["found", "unsure", "absent"]


class Strict(BaseModel):
    """A misspelt option is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="wrap")
    @classmethod
    def _list_options(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(given)
        except ValidationError as error:
            faults = error.errors()[:_MAX_FAULTS]
            unknown = [x for x in faults if x["type"] == "extra_forbidden" and len(x["loc"]) == 1]
            if not unknown:
                raise
        names = ", ".join(field.alias or name for name, field in cls.model_fields.items())
        for fault in unknown:
            fault["msg"] = "no such option" + f". These exist: {names}" * (fault is unknown[-1])
        details = [
            InitErrorDetails(
                type=PydanticCustomError(x["type"], x["msg"]), loc=x["loc"], input=None
            )
            for x in faults
        ]
        raise ValidationError.from_exception_data(cls.__name__, details)


class Options(Strict):
    """A request, less its text."""

    task: str
    model: str | None = Field(default=None, description="Needed if several models serve the task.")
    fingerprint: Pin = None

    @property
    def is_focused(self) -> bool:
        """Whether it reads only the passages that a search finds."""
        return False

    @property
    def needs_vectors(self) -> bool:
        """Whether it uses the model that search uses, if there is one."""
        return self.is_focused

    def identity(self) -> dict[str, Any]:
        """What sets this request apart. Stored jobs and batch results are named by it.

        So it never changes: not for a new option that has a default, and not to name the two tasks
        that `questions` tells apart. A `fingerprint` changes no result, so it is left out.
        """
        named = {} if self.task in ("classify", "qa") else {"task": self.task}
        return self.model_dump(exclude_defaults=True, exclude={"fingerprint"}) | named


class _OneSource(Strict):
    sources: ClassVar[tuple[str, ...]]  # the fields of which one must be given

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if sum(getattr(self, name) is not None for name in self.sources) != 1:
            raise ValueError(f"give either {' or '.join(f'`{name}`' for name in self.sources)}")
        return self


class Source(_OneSource):
    sources: ClassVar[tuple[str, ...]] = "text", "document_id"

    text: DocumentText | None = None
    document_id: Id | None = None


class Among(_OneSource):
    """Several stored documents."""

    collection: Name | None = None
    document_ids: list[Id] | None = Field(default=None, min_length=1, max_length=MAX_TEXTS)
    where: Where | None = Field(default=None, description="Only those with this metadata.")


class Request(Options, Source):
    """Options, and what to read."""

    @property
    def texts(self) -> list[str] | None:
        """For a request about several texts, whose endpoint combines their replies."""
        return None


class Usage(BaseModel):
    tokens: int = Field(description="In the document, as far as it has been gone through.")
    windows: int | None = Field(description="Over all questions; null until the end is reached.")
    windows_read: int
    windows_verified: int | None = Field(
        default=None,
        exclude_if=lambda count: count is None,
        description="If an int8 draft read them: how many were then read again, more exactly.",
    )
    memory_tokens: int | None = Field(
        default=None,
        exclude_if=lambda count: count is None,
        description="If it was read with memory: the most tokens that this held.",
    )

    @classmethod
    def total(cls, parts: Sequence["Usage"]) -> Self:
        """A count is null only if it is null in all of them."""
        counts = {name: [getattr(each, name) for each in parts] for name in cls.model_fields}
        known = {name: [x for x in own if x is not None] for name, own in counts.items()}
        totals = {name: sum(own) if own else None for name, own in known.items()}
        return cls.model_validate(
            totals | {"memory_tokens": max(known["memory_tokens"], default=None)}
        )


class FocusUsage(Usage):
    """In a collection, `tokens` are those read, and `windows` is null."""

    tokens_read: int
    passages: int = Field(description="How many there were to choose from.")
    passages_read: int


class DocumentRead(BaseModel):
    """The stored document that a result is about."""

    id: str
    complete: bool = Field(description="False if more text may still be appended.")


class Reply(BaseModel):
    model: str
    fingerprint: str = Field(description="Names the bundle, the precision and the runtime.")
    usage: FocusUsage | Usage
    warnings: list[str]
    document: DocumentRead | None = None


class Place(BaseModel):
    start: int = Field(description="In Unicode code points: this is `text[start:end]`.")
    end: Annotated[int, AfterValidator(_pause), PlainSerializer(_pause)]
    page: int | None = Field(description="Where it starts, from 1, if the text has form feeds.")

    @staticmethod
    def of(found: Any, has_pages: bool) -> "Place":
        """Where something is that has a `start`, an `end` and a `page`."""
        return Place(start=found.start, end=found.end, page=found.page if has_pages else None)


class TableCell(BaseModel):
    """A cell of a table in the document, with its headings."""

    text: str
    start: int
    end: int
    row: str = Field(description="Its label, after that of any section that it stands in.")
    column: str
    scale: str | None = Field(default=None, description='Such as "in thousands".')

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.row, self.column, self.scale]))


InTable = Annotated[TableCell | None, Field(exclude_if=operator.not_)]


def validated(kind: type[M], fields: object) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error.errors())) from None


def describe(faults: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's complaints as a sentence or two. They never echo a value: it may be a book."""
    sentences = []
    for fault in list(faults)[:_MAX_FAULTS]:
        where = ".".join(str(part)[:80] for part in fault["loc"] if part != "body")
        if fault["type"] == "json_invalid":
            place = f" at character {where}" if where.isdigit() else ""
            sentences.append(f"The JSON is not valid{place}: {fault['ctx']['error']}.")
        else:
            message = fault["msg"].removeprefix("Value error, ")
            sentences.append(f"{f'`{where}`' if where else 'The request'}: {message}.")
    return " ".join(sentences)
