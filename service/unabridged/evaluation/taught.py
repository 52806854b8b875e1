"""Evaluating a taught model. Its clauses are scored by cells, as `teach` scores them."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from unabridged.evaluation.classify import label_figures
from unabridged.evaluation.evaluation import about, check, summary, with_unique_ids, writing
from unabridged.evaluation.evaluator import Choices
from unabridged.evaluation.examples import parse_renames, relabel, sample
from unabridged.evaluation.predictions import LabelPrediction, Prediction
from unabridged.evaluation.statistics import Figures, bootstrap, flat
from unabridged.evaluation.tag import SpanPrediction
from unabridged.local.reader import Reader
from unabridged_client.errors import InputError
from unabridged_client.schema.service import ModelInfo
from unabridged_model.datasets.dataset import Dataset, Document
from unabridged_model.reading.window_reader import Progress
from unabridged_model.teaching.cells import right_spans
from unabridged_model.teaching.clauses import THRESHOLD

READING = "sentences"


class ClausePrediction(SpanPrediction):
    """It holds each label's best span, however weak."""

    unknown: frozenset[str]

    def cell(self, label: str) -> tuple[bool, bool, bool, bool]:
        """Whether the clause is present, found, reported, and both of those."""
        labelled = [each for each in self.right if each.label == label]
        best = next((each for each in self.predicted if each.label == label), None)
        if not best or (label in self.unknown and not labelled):
            return bool(labelled), False, False, False
        is_right = bool(right_spans(np.array([[best.start, best.end]]), labelled)[0])
        is_reported = best.score >= THRESHOLD
        return bool(labelled), is_right, is_reported, is_right and is_reported


def evaluate_taught(
    dataset: Dataset, reader: Reader, choices: Choices, on_progress: Progress = lambda share: None
) -> Figures:
    [model] = reader.models()
    check(dataset, model.name, model.task, choices)
    dataset = with_unique_ids(_prepared(dataset, model, choices))
    predictions: list[Any] = []
    with writing(choices.predictions, dataset) as write:
        for document in dataset.documents:
            predictions.append(_predict(reader, model, document))
            write(predictions[-1])
            on_progress(len(predictions) / len(dataset.documents))
    if model.task == "tag":
        own = clause_figures(predictions, sorted({*model.labels, *dataset.labels}))
        own["untaught"] = [label for label in dataset.labels if label not in model.labels]
    else:
        own = label_figures(predictions, model.labels, model.head == "multi_label")
    warned = sum(bool(x.warnings) for x in predictions)
    return about(dataset, model, "taught") | summary(predictions, own) | {"warned": warned}


def clause_figures(predictions: Sequence[ClausePrediction], labels: Sequence[str]) -> Figures:
    cells = np.array([[each.cell(label) for label in labels] for each in predictions], np.int64)

    def of(counts: Any) -> Figures:
        return {"num_expected": int(counts[:, 0].sum())} | flat(
            f1=bootstrap(counts, lambda x: 200 * x[3] / max(x[0] + x[2], 1)),
            found=bootstrap(counts, lambda x: 100 * x[1] / max(x[0], 1)),
            precision=bootstrap(counts, lambda x: 100 * x[3] / max(x[2], 1)),
            recall=bootstrap(counts, lambda x: 100 * x[3] / max(x[0], 1)),
        )

    rows = {label: of(cells[:, n]) for n, label in enumerate(labels) if cells[:, n].any()}
    return of(cells.sum(axis=1)) | {"labels": rows}


def _prepared(dataset: Dataset, model: ModelInfo, choices: Choices) -> Dataset:
    if choices.calibrate or choices.compare or choices.is_zero_shot:
        raise InputError(
            f"{model.name} was taught: it reads no windows, and has its labels and thresholds "
            "already. Leave out --calibrate, --compare and --zero-shot."
        )
    if dataset.is_multi_label and model.head == "single_label":
        place = next(each.place for each in dataset.documents if len(each.labels) != 1)
        raise InputError(f"{place}: {model.name} gives one label, and this has none or several.")
    renames, known = parse_renames(choices.renames, dataset), {x.casefold() for x in model.labels}
    others = [x for x in dataset.labels if x not in renames and x.casefold() not in known]
    # A few examples seldom have every kind of clause. With none in common, the names differ.
    is_partial = model.task == "tag" and len(others) < len(dataset.labels)
    dataset = relabel(dataset, renames, [*model.labels, *others * is_partial], has_prefixes=False)
    return sample(dataset, choices.limit, choices.seed)


def _predict(reader: Reader, model: ModelInfo, document: Document) -> Prediction:
    started = time.perf_counter()
    if model.task == "tag":
        tagged = reader.tag(document.text, threshold=0, top_k=1)
        return ClausePrediction.of(
            document, tagged, READING, time.perf_counter() - started, unknown=document.unknown
        )
    reply = reader.classify(document.text, evidence=0)
    return LabelPrediction.of(document, reply, READING, time.perf_counter() - started, logits=[])
