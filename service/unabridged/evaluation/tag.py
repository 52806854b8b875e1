"""Evaluating labelled spans: F1 over exact spans, and over the characters that they cover."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unabridged.engine.plan import reply_to
from unabridged.evaluation.comparison import SharedPasses, Way, read
from unabridged.evaluation.evaluator import Evaluator
from unabridged.evaluation.examples import parse_renames, relabel, sample
from unabridged.evaluation.predictions import Prediction
from unabridged.evaluation.statistics import Estimate, Figures, bootstrap, flat
from unabridged_client.errors import InputError
from unabridged_client.schema.tag import TaggedSpan, TagOptions, TagReply
from unabridged_model.datasets.dataset import Annotation, Dataset, Document
from unabridged_model.datasets.scoring import Counts, character_counts, micro_f1, span_counts
from unabridged_model.tasks.tag_words import span_labels

Totals = NDArray[np.int64]  # [..., 3], as `Counts` are


class SpanPrediction(Prediction):
    expected: list[dict[str, int | str]]  # each with `start`, `end`, `label` and `text`
    predicted: list[TaggedSpan]
    right: tuple[Annotation, ...] = Field(exclude=True)

    @staticmethod
    def fields_of(document: Document, reply: TagReply) -> dict[str, Any]:
        expected = [x._asdict() | {"text": document.text[x.start : x.end]} for x in document.spans]
        return {"expected": expected, "predicted": reply.spans, "right": document.spans}

    def counts(self, label: str | None, by: Callable[..., Counts] = span_counts) -> Counts:
        said = (Annotation(each.start, each.end, each.label) for each in self.predicted)
        return by(*([x for x in side if label in (None, x.label)] for side in (said, self.right)))


class TagEvaluator(Evaluator[SpanPrediction]):
    holds = "spans"

    def prepare(self, dataset: Dataset) -> Dataset:
        if self.choices.calibrate:
            raise InputError(
                "Spans' scores cannot be calibrated. Leave out --calibrate; a request's "
                "`threshold` trades recall for precision."
            )
        renames = parse_renames(self.choices.renames, dataset)
        dataset = relabel(dataset, renames, self.manifest.labels)
        return sample(dataset, self.choices.limit, self.choices.seed)

    def read(self, way: Way, document: Document, shared: SharedPasses) -> Iterator[SpanPrediction]:
        plan = self.plan(TagOptions())
        readings, seconds = read(way, plan, document.text, shared)
        yield SpanPrediction.of(document, reply_to(plan, readings), way.name, seconds)

    def figures(self, predictions: Sequence[SpanPrediction]) -> Figures:
        """A span with a label that the data never uses is a false positive, as in CoNLL."""

        def of(label: str | None) -> Figures:
            exact = np.array([each.counts(label) for each in predictions])
            overlap = np.array([each.counts(label, character_counts) for each in predictions])
            hits, extra, missed = exact.sum(axis=0).tolist()
            return {"num_expected": hits + missed, "num_predicted": hits + extra} | flat(
                f1=bootstrap(exact, f1),
                precision=bootstrap(exact, lambda x: 100 * x[0] / max(x[0] + x[1], 1)),
                recall=bootstrap(exact, lambda x: 100 * x[0] / max(x[0] + x[2], 1)),
                overlap_f1=bootstrap(overlap, f1),
            )

        rows = {label: of(label) for label in sorted(span_labels(self.manifest.labels))}
        used = {label: x for label, x in rows.items() if x["num_expected"] or x["num_predicted"]}
        return of(None) | {"labels": used}

    def change(
        self, predictions: Sequence[SpanPrediction], baseline: Sequence[SpanPrediction]
    ) -> Estimate:
        return f1_change([x.counts(None) for x in predictions], [x.counts(None) for x in baseline])


def f1(totals: Totals) -> float:
    return 100 * micro_f1([tuple(totals)])


def f1_change(counts: Sequence[Counts], baseline: Sequence[Counts]) -> Estimate:
    """Paired: both sides are scored on the same draws of documents."""
    return bootstrap(np.stack([counts, baseline], axis=1), lambda both: f1(both[0]) - f1(both[1]))
