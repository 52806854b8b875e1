"""What users ask for."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from unabridged_model.bundle.manifest import Pooling
from unabridged_model.reading.task import MAX_ANSWER_TOKENS
from unabridged_model.tasks.answers import MAX_ANSWERS
from unabridged_model.tasks.evidence import MAX_EVIDENCE
from unabridged_model.text.tokens import check_text


def _readable(name: str) -> BeforeValidator:
    def check(value: object) -> object:
        if isinstance(value, str):
            check_text(value, name)
        return value

    return BeforeValidator(check)


DocumentText = Annotated[str, _readable("text")]
Question = Annotated[str, _readable("question")]
Label = Annotated[str, _readable("label")]
Template = Annotated[str, _readable("template")]

HYPOTHESIS_TEMPLATE = "This example is {}."


class Strict(BaseModel):
    """A misspelt option is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class ClassifyOptions(Strict):
    model: str | None = Field(default=None, description="Needed if several models classify.")
    pooling: Pooling | None = Field(
        default=None,
        description="`mean` weighs the whole text; `max` finds what occurs anywhere in it.",
    )
    evidence: int = Field(
        default=3, ge=0, le=MAX_EVIDENCE, description="Passages to give for each label."
    )
    window_scores: bool = Field(default=False, description="Give every window's scores too.")
    by: Literal["document", "paragraph"] = Field(
        default="document", description="`paragraph` labels each paragraph or numbered clause."
    )
    candidate_labels: list[Label] | None = Field(
        default=None, min_length=1, description="Zero-shot labels, for an NLI model."
    )
    hypothesis_template: Template = Field(
        default=HYPOTHESIS_TEMPLATE, description="Zero-shot: each label takes the place of `{}`."
    )
    multi_label: bool = Field(default=False, description="Zero-shot: judge each label alone.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        labels = self.candidate_labels or []
        if self.window_scores and self.by == "paragraph":
            raise ValueError("give either `window_scores` or `by: paragraph`")
        if not labels and (self.multi_label or self.hypothesis_template != HYPOTHESIS_TEMPLATE):
            raise ValueError("`multi_label` and `hypothesis_template` need `candidate_labels`")
        if "{}" not in self.hypothesis_template:
            raise ValueError("`hypothesis_template` needs a `{}` where the label goes")
        if len({label.strip() for label in labels}) < len(labels):
            raise ValueError("`candidate_labels` holds the same label twice")
        return self


class QAOptions(Strict):
    questions: list[Question] = Field(min_length=1)
    model: str | None = Field(
        default=None, description="Needed if several models answer questions."
    )
    top_k: int = Field(default=1, ge=1, le=MAX_ANSWERS, description="Answers for each question.")
    max_answer_tokens: int = Field(default=MAX_ANSWER_TOKENS, ge=1)
    max_windows: int | None = Field(
        default=None,
        ge=1,
        description="For each question, read only this many windows: those that match it best.",
    )
    allow_no_answer: bool | None = Field(
        default=None,
        description="Leave out answers that score under the model's threshold. Unset, it is on if "
        "a threshold has been fitted.",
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
    charset: str = Field(default="", description="A text file's encoding, instead of detecting it.")
    verbatim: bool = Field(
        default=False, description="The bytes are UTF-8 text, whatever they look like."
    )

    @property
    def all_readings(self) -> list[Options]:
        named = [] if self.classify is None else [ClassifyOptions(model=self.classify or None)]
        return [*named, *self.readings]


class DocumentRequest(DocumentOptions):
    text: DocumentText
