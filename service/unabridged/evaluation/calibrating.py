"""What a calibration is worth on documents that it was not fitted on."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from unabridged.evaluation import fitting
from unabridged.evaluation.predictions import AnswerPrediction, LabelPrediction
from unabridged.evaluation.statistics import Figures, calibration_error, difference, flat, mean
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.scores import sigmoid, to_scores


def calibrate_answers(predictions: Sequence[AnswerPrediction]) -> tuple[Calibration, Figures]:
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
