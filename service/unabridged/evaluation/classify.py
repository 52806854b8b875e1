"""Evaluating a classifier: accuracy, macro F1 and what it confuses."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from unabridged.engine.plan import reply_to
from unabridged.evaluation.comparison import SharedPasses, Way, read
from unabridged.evaluation.evaluator import Evaluator
from unabridged.evaluation.examples import parse_renames, relabel, sample
from unabridged.evaluation.fitting import calibrate_labels
from unabridged.evaluation.predictions import LabelPrediction
from unabridged.evaluation.statistics import Figures, flat, label_counts, macro_f1, mean
from unabridged_client.errors import InputError
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.manifest import Pooling
from unabridged_model.datasets.dataset import Dataset, Document


class ClassifyEvaluator(Evaluator[LabelPrediction]):
    holds = "labels"

    def prepare(self, dataset: Dataset) -> Dataset:
        choices, head, name = self.choices, self.manifest.head, self.model.name
        if head == "regression":
            raise InputError(f"{name} predicts a number. Only labels and answers are evaluated.")
        if choices.is_zero_shot and choices.calibrate:
            raise InputError(
                "Zero-shot scores depend on the labels asked for: leave out --calibrate."
            )
        if dataset.is_multi_label and head == "single_label" and not choices.is_zero_shot:
            place = next(each.place for each in dataset.documents if len(each.labels) != 1)
            raise InputError(f"{place}: {name} gives one label, and this has none or several.")
        renames = parse_renames(choices.renames, dataset)
        self.labels, self.is_multi_label = self.manifest.labels, head == "multi_label"
        if choices.is_zero_shot:
            self.labels = tuple(dict.fromkeys(renames.get(each, each) for each in dataset.labels))
            self.is_multi_label = dataset.is_multi_label or len(self.labels) == 1
        try:
            self.options = ClassifyOptions(
                evidence=0,
                candidate_labels=list(self.labels) if choices.is_zero_shot else None,
                multi_label=choices.is_zero_shot and self.is_multi_label,
                hypothesis_template=choices.hypothesis_template,
            )
        except ValidationError:
            raise InputError(
                "--hypothesis-template needs --zero-shot, and a {} where each label goes."
            ) from None
        return sample(relabel(dataset, renames, self.labels), choices.limit, choices.seed)

    def other_ways(self, whole: Way) -> list[Way]:
        other: Pooling = "max" if self.manifest.pooling == "mean" else "mean"
        return [Way(f"{whole.name}, {other} pooling", whole.has_memory, pooling=other)]

    def read(self, way: Way, document: Document, shared: SharedPasses) -> Iterator[LabelPrediction]:
        plan = self.plan(self.options.model_copy(update={"pooling": way.pooling}))
        readings, seconds = read(way, plan, document.text, shared)
        reply = reply_to(plan, readings)
        pooling = way.pooling or self.manifest.pooling
        logits = () if self.choices.is_zero_shot else readings[0].state.votes.logits(pooling)
        yield LabelPrediction.of(document, reply, way.name, seconds, logits=list(logits))

    def figures(self, predictions: Sequence[LabelPrediction]) -> Figures:
        return label_figures(predictions, self.labels, self.is_multi_label)

    def calibrate(self, predictions: Sequence[LabelPrediction]) -> tuple[Calibration, Figures]:
        return calibrate_labels(predictions, self.labels, self.is_multi_label)


def label_figures(
    predictions: Sequence[LabelPrediction], labels: Sequence[str], is_multi_label: bool
) -> Figures:
    predicted, right = [x.predicted for x in predictions], [x.expected for x in predictions]
    counts = label_counts(predicted, right, labels)
    figures = flat(accuracy=mean([x.credit for x in predictions]), macro_f1=macro_f1(counts))
    if is_multi_label:
        kinds = ("true_positives", "false_positives", "false_negatives")
        rows = [dict(zip(kinds, row, strict=True)) for row in counts.sum(axis=0).tolist()]
    else:
        pairs = Counter((x.expected[0], x.predicted[0]) for x in predictions)
        rows = [{said: pairs[label, said] for said in labels} for label in labels]
    return figures | {"confusion": dict(zip(labels, rows, strict=True))}
