"""The endpoint of /v1/tag."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from unabridged.config.settings import Settings
from unabridged.engine.endpoints.base import Endpoint
from unabridged.engine.model import Model
from unabridged_client.schema.common import Place, Reply
from unabridged_client.schema.tag import (
    TaggedSpan,
    TagOptions,
    TagReply,
)
from unabridged_model.reading.reading import AnyReading
from unabridged_model.tasks.tag import LabelledSpan, Tag
from unabridged_model.tasks.tag_words import span_labels


class TagEndpoint(Endpoint[TagOptions]):
    """Find the labelled spans, such as named entities, in a text or a stored document."""

    name, verb = "tag", "labels spans"
    default_model = "entities", "dslim/bert-base-NER"

    def plan(self, options: TagOptions, model: Model, settings: Settings) -> list[Tag]:
        options.check_labels(span_labels(model.manifest.labels))
        # A word that scores 0.5 has that label already, so only a lower threshold needs guesses.
        wants_guesses = options.threshold is not None and options.threshold < 0.5
        return [Tag(floor=options.threshold if wants_guesses else None)]

    def reply(
        self, options: TagOptions, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> TagReply:
        [reading], least = readings, options.threshold or 0
        passed = sorted((x for x in reading.parts if x.score >= least), key=lambda x: x.label)
        spans: list[LabelledSpan] = []
        for label, own in groupby(passed, key=lambda span: span.label):
            if options.labels is None or label in options.labels:
                spans += sorted(_apart(list(own)), key=lambda span: -span.score)[: options.top_k]
        spans.sort(key=lambda span: (span.start, span.end, span.label))
        page, following = options.page(spans)
        return TagReply(
            **dict(common),
            spans=[
                TaggedSpan(**vars(span) | dict(Place.of(span, reading.has_pages))) for span in page
            ],
            next=following,
        )


def _apart(spans: list[LabelledSpan]) -> list[LabelledSpan]:
    """One label's spans, less any guess that overlaps a span or a better guess."""
    kept = sorted((span for span in spans if not span.is_guess), key=lambda span: span.start)
    for guess in sorted((span for span in spans if span.is_guess), key=lambda span: -span.score):
        place = bisect_left(kept, guess.end, key=lambda span: span.start)
        if not place or kept[place - 1].end <= guess.start:
            kept.insert(place, guess)
    return kept
