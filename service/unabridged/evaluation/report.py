"""Predictions as figures. Every share is in points, and `NAME_error` is its standard error."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from unabridged.evaluation import fitting
from unabridged.evaluation.predictions import AnswerPrediction, LabelPrediction, Prediction
from unabridged.evaluation.statistics import (
    Estimate,
    calibration_error,
    difference,
    label_counts,
    macro_f1,
    mean,
    roc_auc,
)
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.scores import sigmoid, to_scores

Figures = dict[str, Any]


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
    return figures | _speed(predictions) | {"confusion": dict(zip(labels, rows, strict=True))}


def answer_figures(predictions: Sequence[AnswerPrediction]) -> Figures:
    def scores(group: Sequence[AnswerPrediction]) -> Figures:
        f1, exact = mean([x.f1 for x in group]), mean([x.exact_match for x in group])
        return {"count": len(group)} | flat(f1=f1, exact_match=exact)

    answerable = [each for each in predictions if each.expected]
    unanswerable = [each for each in predictions if not each.expected]
    figures = scores(predictions) | _speed(predictions)
    figures["answerable"] = scores(answerable) if answerable else None
    figures["unanswerable"] = scores(unanswerable) if unanswerable else None
    if answerable and unanswerable:
        groups = ([x.no_answer_score for x in group] for group in (unanswerable, answerable))
        figures |= flat(roc_auc=roc_auc(*groups))
    return figures


def calibrate_answers(predictions: Sequence[AnswerPrediction]) -> tuple[Calibration, Figures]:
    """The calibration for all the predictions, and how such a one does on other documents."""
    pairs = list(fitting.held_out(predictions, fitting.fit_answers))
    log_odds = [-np.inf if each.log_odds is None else each.log_odds for each, _ in pairs]
    scores = [fit.score(value) for value, (_, fit) in zip(log_odds, pairs, strict=True)]
    always, never = [x.span_f1 for x, _ in pairs], [not x.expected for x, _ in pairs]
    thresholded = np.where(np.array(scores) >= [fit.threshold for _, fit in pairs], always, never)
    is_right = [fitting.is_right(each) for each, _ in pairs]
    return fitting.fit_answers(predictions), flat(
        f1=mean(thresholded),
        f1_always_answering=mean(always),
        f1_never_answering=mean(never),
        gain_over_always=difference(thresholded, always),
        gain_over_never=difference(thresholded, never),
    ) | {
        "miscalibration_before": calibration_error(sigmoid(log_odds), is_right),
        "miscalibration": calibration_error(scores, is_right),
    }


def calibrate_labels(
    predictions: Sequence[LabelPrediction], labels: Sequence[str], is_multi_label: bool
) -> tuple[Calibration, Figures]:
    fit = partial(fitting.fit_labels, labels=labels, is_multi_label=is_multi_label)

    def miscalibration(pairs: Sequence[tuple[LabelPrediction, Calibration]]) -> float:
        scores, is_right = [], []
        for each, calibration in pairs:
            logits = calibration.scale * np.array(each.logits) + calibration.shift
            values = to_scores(logits, "multi_label" if is_multi_label else "single_label")
            for number in range(len(labels)) if is_multi_label else [int(logits.argmax())]:
                scores.append(values[number])
                is_right.append(labels[number] in each.expected)
        return calibration_error(scores, is_right)

    return fit(predictions), {
        "miscalibration_before": miscalibration([(x, Calibration()) for x in predictions]),
        "miscalibration": miscalibration(list(fitting.held_out(predictions, fit))),
    }


def flat(**estimates: Estimate) -> Figures:
    figures: Figures = {}
    for name, estimate in estimates.items():
        figures |= {name: estimate.value, f"{name}_error": estimate.error}
    return figures


def _speed(predictions: Sequence[Prediction]) -> Figures:
    seconds, windows = sum(x.seconds for x in predictions), sum(x.windows_read for x in predictions)
    return {
        "count": len(predictions),
        "windows_per_example": windows / len(predictions),
        "seconds_per_example": seconds / len(predictions),
    }
