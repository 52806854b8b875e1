"""Classification: labels with their evidence, and the scores of windows and paragraphs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.tasks.endpoint import Endpoint, tokenise_all
from unabridged.tasks.model import Model
from unabridged.tasks.schema import Items, Options, Place, Reply, Request, readable
from unabridged_model.bundle.manifest import Head, Pooling
from unabridged_model.errors import InputError
from unabridged_model.reading.reading import AnyReading
from unabridged_model.tasks.classify import Classify
from unabridged_model.tasks.entailment import is_nli
from unabridged_model.tasks.evidence import MAX_EVIDENCE, Excerpt
from unabridged_model.tasks.scorers import TrainedScorer, ZeroShotScorer

HYPOTHESIS_TEMPLATE = "This example is {}."


class ClassifyOptions(Options):
    task: Literal["classify"] = Field(default="classify", exclude=True)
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
    def by_scores(scores: dict[str, float], head: Head, threshold: float) -> "Verdict":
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


class ClassifyEndpoint(Endpoint[ClassifyOptions]):
    """Label a text or a stored document, reading all of it."""

    name, verb = "classify", "classifies"
    default_model = "sentiment", DEFAULT_MODELS["sentiment"]
    options_type, request_type, reply_type = ClassifyOptions, ClassifyRequest, ClassifyReply

    def suited(self, options: ClassifyOptions, models: list[Model]) -> list[Model]:
        nli = {model.name: model for model in models if is_nli(model.bundle.manifest)}
        if not options.candidate_labels:  # NLI models and rerankers leave no doubt beside another
            own = [model for model in models if model.name not in nli] or models
            return [model for model in own if not model.bundle.manifest.is_single_logit] or own
        if not nli or options.model not in (None, *nli):
            other = "Serve one, such as facebook/bart-large-mnli"
            raise InputError(
                "`candidate_labels` need an NLI model, one of whose labels is entailment. "
                f"{'Use ' + ' or '.join(nli) if nli else other}."
            )
        return list(nli.values())

    def plan(self, options: ClassifyOptions, model: Model, settings: Settings) -> list[Classify]:
        labels, template = options.candidate_labels or [], options.hypothesis_template
        asked = tokenise_all(labels, "candidate label", "hypothesis", model, settings, template)
        # A draft verifies one call: the label of the whole text, by the mean.
        has_more = labels or options.window_scores or options.by != "document"
        margin = None if has_more or options.pooling == "max" else model.margin
        return [
            Classify(
                tokens,
                None if options.by == "document" else options.by,
                lists_windows=options.window_scores,
                margin=margin,
            )
            for tokens in asked or [()]
        ]

    def reply(
        self, options: ClassifyOptions, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> ClassifyReply:
        scorer, states = _scorer(model, options), [reading.state for reading in readings]
        has_pages = any(reading.has_pages for reading in readings)

        def place(excerpt: Excerpt) -> Place:
            return Place.of(excerpt, has_pages)

        def verdict(scores: dict[str, float]) -> Verdict:
            return Verdict.by_scores(scores, scorer.head, scorer.threshold)

        whole = verdict(scorer.scores([state.votes for state in states]))
        reply = ClassifyReply(**dict(common), **dict(whole), logits=scorer.logits(states[0].votes))
        reply.evidence = [
            Evidence(**dict(place(excerpt)), label=label, score=score, text=excerpt.text)
            for label in whole.given
            for excerpt, score in scorer.evidence(label, states)[: options.evidence]
        ]
        if options.window_scores:
            windows = (
                WindowScores(**dict(place(part)), scores=scorer.scores_alone(number, part.votes))
                for number, reading in enumerate(readings)
                for part in reading.parts
            )
            reply.window_scores = sorted(windows, key=lambda window: window.start)
        if options.by == "paragraph":
            reply.paragraphs = [
                ParagraphLabel(
                    **dict(place(parts[0])),
                    **dict(verdict(scorer.scores([part.votes for part in parts]))),
                    preview=parts[0].text,
                )
                for parts in _paragraphs(readings)
            ]
        return reply


def _scorer(model: Model, options: ClassifyOptions) -> TrainedScorer | ZeroShotScorer:
    manifest, labels = model.bundle.manifest, options.candidate_labels
    pooling = options.pooling or manifest.pooling
    if not labels:
        return TrainedScorer(manifest.labels, manifest.head, pooling, model.calibration)
    is_alone = options.multi_label or len(labels) == 1
    return ZeroShotScorer(labels, "multi_label" if is_alone else "single_label", pooling)


def _paragraphs(readings: Sequence[AnyReading]) -> list[list[Excerpt]]:
    """Each paragraph that every reading has finished, as each reading scored it."""
    found: defaultdict[int, list[Excerpt]] = defaultdict(list)
    for reading in readings:
        for part in reading.parts:
            found[part.start].append(part)
    return [parts for parts in found.values() if len(parts) == len(readings)]
