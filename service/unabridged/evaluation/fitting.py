"""Fitting a calibration, and finding what it is worth on documents that it was not fitted on."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from unabridged.evaluation.predictions import AnswerPrediction, LabelPrediction, Prediction
from unabridged.evaluation.statistics import Figures, calibration_error, difference, flat, mean
from unabridged_client.errors import InputError
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.bundle.scores import sigmoid, to_scores

MIN_EXAMPLES = 20
NUM_FOLDS = 5
RIGHT = 0.5  # the least F1 of an answer that counts as right

_SCALES = np.geomspace(0.01, 100, 401)

Floats = NDArray[np.float64]
P = TypeVar("P", bound=Prediction)


def calibrate_answers(predictions: Sequence[AnswerPrediction]) -> tuple[Calibration, Figures]:
    pairs = list(held_out(predictions, fit_answers))
    log_odds = [-np.inf if each.log_odds is None else each.log_odds for each, _ in pairs]
    scores = [fit.score(value) for value, (_, fit) in zip(log_odds, pairs, strict=True)]
    always, never = [x.span_f1 for x, _ in pairs], [not x.expected for x, _ in pairs]
    thresholded = np.where(np.array(scores) >= [fit.threshold for _, fit in pairs], always, never)
    outcomes = [is_right(each) for each, _ in pairs]
    return fit_answers(predictions), flat(
        f1=mean(thresholded),
        f1_always_answering=mean(always),
        f1_never_answering=mean(never),
        gain_over_always=difference(thresholded, always),
        gain_over_never=difference(thresholded, never),
    ) | {
        "miscalibration_before": calibration_error(sigmoid(log_odds), outcomes),
        "miscalibration": calibration_error(scores, outcomes),
    }


def calibrate_labels(
    predictions: Sequence[LabelPrediction], labels: Sequence[str], is_multi_label: bool
) -> tuple[Calibration, Figures]:
    fit = partial(fit_labels, labels=labels, is_multi_label=is_multi_label)

    def miscalibration(pairs: Sequence[tuple[LabelPrediction, Calibration]]) -> float:
        scores, outcomes = [], []
        for each, calibration in pairs:
            logits = calibration.scale * np.array(each.logits) + calibration.shift
            values = to_scores(logits, "multi_label" if is_multi_label else "single_label")
            for number in range(len(labels)) if is_multi_label else [int(logits.argmax())]:
                scores.append(values[number])
                outcomes.append(labels[number] in each.expected)
        return calibration_error(scores, outcomes)

    return fit(predictions), {
        "miscalibration_before": miscalibration([(x, Calibration()) for x in predictions]),
        "miscalibration": miscalibration(list(held_out(predictions, fit))),
    }


def fit_answers(predictions: Sequence[AnswerPrediction]) -> Calibration:
    """A score becomes the chance that the answer is right. The threshold gives the best F1."""
    found = [each for each in predictions if each.log_odds is not None]
    log_odds = np.array([each.log_odds for each in found])
    scale, shift = fit_logistic(log_odds, np.array([is_right(each) for each in found]))
    gains = np.array([each.span_f1 - (not each.expected) for each in found])
    threshold = best_threshold(sigmoid(scale * log_odds + shift), gains)
    return Calibration(num_examples=len(predictions), scale=scale, shift=shift, threshold=threshold)


def fit_labels(
    predictions: Sequence[LabelPrediction], labels: Sequence[str], is_multi_label: bool
) -> Calibration:
    """A temperature; or for several labels at once, one logistic curve that they share."""
    logits = np.array([each.logits for each in predictions])
    truth = np.array([[label in each.expected for label in labels] for each in predictions])
    if is_multi_label:
        scale, shift = fit_logistic(logits.ravel(), truth.ravel())
        return Calibration(num_examples=len(predictions), scale=scale, shift=shift)
    # As if one more example were wrong, or a model that made no mistake would become certain.
    targets = (truth * len(truth) + 1 / len(labels)) / (len(truth) + 1)
    losses = [
        np.logaddexp.reduce(scale * logits, axis=1).sum() - scale * (targets * logits).sum()
        for scale in _SCALES
    ]
    return Calibration(num_examples=len(predictions), scale=float(_SCALES[np.argmin(losses)]))


def is_right(prediction: AnswerPrediction) -> bool:
    return bool(prediction.expected) and prediction.span_f1 >= RIGHT


def fit_logistic(values: Floats, outcomes: NDArray[np.bool_]) -> tuple[float, float]:
    """Platt's scale and shift. Where values predict nothing, the scale is the least allowed."""
    num_true, num_false = outcomes.sum(), (~outcomes).sum()
    targets = np.where(outcomes, (num_true + 1) / (num_true + 2), 1 / (num_false + 2))
    inputs, weights = np.stack([values, np.ones(len(values))], axis=1), np.zeros(2)

    def loss(weights: Floats) -> float:
        return float(np.sum(np.logaddexp(0, inputs @ weights) - targets * (inputs @ weights)))

    for _ in range(50):  # Newton's method, with the best of several step lengths
        chances = sigmoid(inputs @ weights)
        curvature = inputs.T * (chances * (1 - chances)) @ inputs
        step = np.linalg.lstsq(curvature, inputs.T @ (chances - targets))[0]
        weights = min((weights - step / 2**n for n in range(8)), key=loss)
    if weights[0] < (least := float(_SCALES[0])):
        share = targets.mean()
        return least, float(np.log(share / (1 - share)) - least * values.mean())
    return float(weights[0]), float(weights[1])


def best_threshold(scores: Floats, gains: Floats) -> float:
    """The cut that gains most by answering at or above it. Among equals, the lowest."""
    levels, level_of = np.unique(scores, return_inverse=True)
    totals = np.append(np.cumsum(np.bincount(level_of, gains)[::-1])[::-1], 0)
    cuts = [0, *(levels[:-1] + levels[1:]) / 2, 1]
    return float(cuts[int(np.argmax(totals.round(9)))])


def held_out(
    predictions: Sequence[P], fit: Callable[[Sequence[P]], Calibration]
) -> Iterator[tuple[P, Calibration]]:
    """Each prediction, with a calibration that was fitted on other documents only."""
    documents = list(dict.fromkeys(each.document for each in predictions))
    fold_of = {document: number % NUM_FOLDS for number, document in enumerate(documents)}
    for fold in sorted(set(fold_of.values())):
        calibration = fit([each for each in predictions if fold_of[each.document] != fold])
        yield from ((each, calibration) for each in predictions if fold_of[each.document] == fold)


def check_enough(num_examples: int, num_documents: int) -> None:
    if num_examples < MIN_EXAMPLES or num_documents < 2:
        raise InputError(
            f"--calibrate needs {MIN_EXAMPLES} examples from 2 documents at the very least, and "
            f"there are {num_examples} from {num_documents}. A few hundred are better."
        )
