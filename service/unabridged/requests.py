"""What users ask for."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from unabridged_model.reading.answers import MAX_ANSWERS
from unabridged_model.reading.manifest import Pooling
from unabridged_model.reading.task import MAX_ANSWER_TOKENS
from unabridged_model.reading.tokens import check_text


def _readable(name: str) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str):
            check_text(value, name)
        return value

    return BeforeValidator(check)


DocumentText = Annotated[str, _readable("text")]
Question = Annotated[str, _readable("question")]


class Strict(BaseModel):
    """A misspelt option is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class ClassifyOptions(Strict):
    model: str | None = Field(default=None, description="Needed if several models classify.")
    pooling: Pooling | None = Field(
        default=None,
        description="`mean` weighs the whole text; `max` finds what occurs anywhere in it.",
    )


class QAOptions(Strict):
    questions: list[Question] = Field(min_length=1)
    model: str | None = Field(
        default=None, description="Needed if several models answer questions."
    )
    top_k: int = Field(default=1, ge=1, le=MAX_ANSWERS, description="Answers for each question.")
    max_answer_tokens: int = Field(default=MAX_ANSWER_TOKENS, ge=1)
    allow_no_answer: bool = Field(
        default=False, description="Leave out answers that score under 0.5."
    )


def _task_of(options: Any) -> str:
    fields = options if isinstance(options, dict) else getattr(options, "__dict__", {})
    return "qa" if "questions" in fields else "classify"


Options = ClassifyOptions | QAOptions
AnyOptions = Annotated[
    Annotated[ClassifyOptions, Tag("classify")] | Annotated[QAOptions, Tag("qa")],
    Discriminator(_task_of),
]


class Source(Strict):
    text: DocumentText | None = None
    document_id: str | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.text is None) == (self.document_id is None):
            raise ValueError("give either `text` or `document_id`")
        return self


class ClassifyRequest(ClassifyOptions, Source):
    pass


class QARequest(QAOptions, Source):
    pass


class DocumentOptions(Strict):
    """What can be asked for when a document is created."""

    classify: str | None = Field(
        default=None, description="Classify with this model; empty for the one."
    )
    readings: list[AnyOptions] = Field(default=[], description="Classify or QA requests to start.")
    ttl: int | None = Field(
        default=None, ge=1, description="Seconds to keep it after its last use."
    )

    @property
    def all_readings(self) -> list[Options]:
        named = [] if self.classify is None else [ClassifyOptions(model=self.classify or None)]
        return [*named, *self.readings]


class DocumentRequest(DocumentOptions):
    text: DocumentText
