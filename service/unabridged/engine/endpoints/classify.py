"""The endpoint of /v1/classify."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.endpoints.base import Endpoint, tokenise_all
from unabridged.engine.model import Model
from unabridged_client.errors import InputError
from unabridged_client.schema.classify import (
    ClassifyOptions,
    ClassifyReply,
    Evidence,
    ParagraphLabel,
    Verdict,
    WindowScores,
)
from unabridged_client.schema.common import Place, Reply
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask
from unabridged_model.tasks.asking import AskLabels
from unabridged_model.tasks.classify import Classify
from unabridged_model.tasks.entailment import takes_hypotheses
from unabridged_model.tasks.evidence import Excerpt
from unabridged_model.tasks.scorers import TrainedScorer, ZeroShotScorer


class ClassifyEndpoint(Endpoint[ClassifyOptions]):
    """Label a text or a stored document, reading all of it."""

    name, verb = "classify", "classifies"
    default_model = "sentiment", DEFAULT_MODELS["sentiment"]

    def accepts(self, manifest: Manifest) -> bool:
        return manifest.task == self.name or takes_hypotheses(manifest)

    def suited(self, options: ClassifyOptions, models: list[Model]) -> list[Model]:
        able = {model.name: model for model in models if takes_hypotheses(model.manifest)}
        if not options.candidate_labels:  # those and rerankers leave no doubt beside another
            own = [x for x in models if x.name not in able] or super().suited(options, models)
            return [model for model in own if not model.manifest.is_single_logit] or own
        if not able or options.model not in (None, *able):
            other = "Serve one, such as facebook/bart-large-mnli"
            cure = f"Use {' or '.join(able)}" if able else other
            raise InputError(
                "`candidate_labels` need an NLI model, one of whose labels is entailment, or a "
                f"language model with a chat template. {cure}."
            )
        return super().suited(options, list(able.values()))

    def plan(self, options: ClassifyOptions, model: Model, settings: Settings) -> list[AnyTask]:
        labels, template = options.candidate_labels or [], options.hypothesis_template
        asked = tokenise_all(labels, "candidate label", "hypothesis", model, settings, template)
        unit = None if options.by == "document" else options.by
        if model.manifest.frames:
            if not labels:
                raise InputError(
                    f"{model.name!r} has no labels of its own. Give `candidate_labels`."
                )
            task = AskLabels.of(
                model.bundle, [template.replace("{}", x.strip(), 1) for x in labels]
            )
            return [replace(task, unit=unit, lists_windows=options.window_scores)]
        # A draft verifies one call: the label of the whole text, by the mean.
        has_more = labels or options.window_scores or unit
        margin = None if has_more or options.pooling == "max" else model.margin
        return [
            Classify(tokens, unit, lists_windows=options.window_scores, margin=margin)
            for tokens in asked or [()]
        ]

    def reply(
        self, options: ClassifyOptions, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> ClassifyReply:
        if model.manifest.frames:
            readings = AskLabels.apart(*readings)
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
