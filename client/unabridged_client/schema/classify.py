"""Classification: labels with their evidence, and the scores of windows and paragraphs."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from unabridged_client.schema.common import Items, Options, Place, Reply, Request, readable

HYPOTHESIS_TEMPLATE = "This example is {}."
MAX_EVIDENCE = 5  # kept for each label by every reading, so that one reading serves any request


class ClassifyOptions(Options):
    task: Literal["classify"] = "classify"
    pooling: Literal["mean", "max"] | None = Field(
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
    candidate_labels: Items[Annotated[str, readable("label")]] | None = Field(
        default=None, min_length=1, description="Zero-shot labels, for an NLI model."
    )
    hypothesis_template: Annotated[str, readable("template")] = Field(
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


class ClassifyRequest(ClassifyOptions, Request):
    pass


class Verdict(BaseModel):
    label: str | None = None
    scores: dict[str, float]
    labels: list[str] | None = Field(
        default=None, description="Multi-label: those that reach the threshold."
    )
    value: float | None = Field(default=None, description="Regression: the first output.")

    @staticmethod
    def by_scores(scores: dict[str, float], head: str, threshold: float) -> "Verdict":
        if head == "regression":
            return Verdict(scores=scores, value=next(iter(scores.values())))
        scores = dict(sorted(scores.items(), key=lambda pair: -pair[1]))
        passed = [label for label, score in scores.items() if score >= threshold]
        labels = passed if head == "multi_label" else None
        return Verdict(label=next(iter(scores)), scores=scores, labels=labels)

    @property
    def given(self) -> list[str]:
        return self.labels if self.labels is not None else [self.label] if self.label else []


class Evidence(Place):
    label: str
    score: float = Field(description="The label's score on this passage alone.")
    text: str


class WindowScores(Place):
    scores: dict[str, float]


class ParagraphLabel(Verdict, Place):
    preview: str = Field(description="How the paragraph begins.")


class ClassifyReply(Verdict, Reply):
    logits: dict[str, float] | None = Field(
        default=None, description="Pooled, before softmax or sigmoid. Null for zero-shot labels."
    )
    evidence: list[Evidence] = Field(
        default=[], description="The passages that weigh most for each label given, best first."
    )
    window_scores: list[WindowScores] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )
    paragraphs: list[ParagraphLabel] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )
