"""Figures against examples worked by hand, and fits against curves that are known."""

import numpy as np
import pytest

from unabridged.evaluation import fitting, statistics
from unabridged.evaluation.fitting import calibrate_answers, calibrate_labels
from unabridged.evaluation.predictions import AnswerPrediction, LabelPrediction
from unabridged_model.bundle.scores import sigmoid


def test_a_mean_and_its_error():
    assert statistics.mean([1, 1, 1, 0]) == pytest.approx((75, 25))  # deviation 50, over root 4
    assert statistics.mean([0.5]) == (50, None)


def test_pairing_cancels_what_examples_have_in_common():
    assert statistics.difference([0.1, 0.6, 1], [0, 0.5, 0.9]) == pytest.approx((10, 0), abs=1e-9)


def test_macro_f1_averages_the_labels_that_occur():
    counts = statistics.label_counts(predicted="aabbbc", right="aaabcc", labels="abcd")
    assert counts.sum(axis=0).tolist() == [[2, 0, 1], [1, 2, 0], [1, 0, 1], [0, 0, 0]]
    assert statistics.macro_f1(counts).value == pytest.approx(100 * (4 / 5 + 2 / 4 + 2 / 3) / 3)


def test_the_bootstrap_agrees_with_the_formula_where_there_is_one():
    counts = statistics.label_counts("aaab" * 50 + "bbba" * 50, "a" * 200 + "b" * 200, "ab")
    assert statistics.macro_f1(counts) == pytest.approx((75, 100 * (3 / 16 / 400) ** 0.5), rel=0.1)


def test_roc_auc_counts_pairs_and_a_tie_counts_half():
    # The positives beat 1/2, 3/4 and all of the negatives; these are under 1 and 1/2 of them.
    value, error = statistics.roc_auc([0.2, 0.4, 0.9], [0.1, 0.4])
    assert (value, error) == pytest.approx((75, (25**2 / 3 + 25**2) ** 0.5))


def test_calibration_error_weighs_each_bin_by_its_size():
    error = statistics.calibration_error([0.9, 1, 0.95, 0.2], [True, False, True, False])
    assert error == pytest.approx(100 * (0.85 + 0.2) / 4)


def test_a_logistic_fit_finds_the_curve_that_made_the_data():
    random = np.random.default_rng(0)
    values = random.normal(3, 9, 20_000)
    outcomes = random.random(len(values)) < sigmoid(0.3 * values - 2)
    assert fitting.fit_logistic(values, outcomes) == pytest.approx((0.3, -2), rel=0.04)


@pytest.mark.parametrize(
    ("values", "outcomes"),
    [([1, 2, 3, 4], [0, 0, 1, 1]), ([1, 2, 3, 4], [1, 1, 0, 0]), ([5, 5], [1, 1]), ([7], [0])],
    ids=["separable", "backwards", "constant", "single"],
)
def test_a_fit_on_degenerate_data_stays_rising_and_uncertain(values, outcomes):
    values = np.array(values, float)
    scale, shift = fitting.fit_logistic(values, np.array(outcomes, bool))
    assert scale > 0
    assert all(0.1 < score < 0.9 for score in sigmoid(scale * values + shift))


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    scores, gains = random.integers(1, 10, 40) / 10, random.normal(size=40)
    best = max(gains[scores >= cut].sum() for cut in np.linspace(0, 1, 101))
    assert gains[scores >= fitting.best_threshold(scores, gains)].sum() == pytest.approx(best)


def answer(document, log_odds, is_answerable):
    expected, f1 = ["x"] * is_answerable, float(is_answerable)
    return AnswerPrediction.model_construct(
        document=document, log_odds=log_odds, expected=expected, span_f1=f1
    )


def test_a_threshold_is_judged_on_documents_that_it_was_not_fitted_on():
    # Each document could be split perfectly, but not where the other one is.
    first = [answer("a", 1, False), answer("a", 3, True)] * 10
    second = [answer("b", 5, False), answer("b", 7, True)] * 10
    _, held_out = calibrate_answers(first + second)
    assert held_out["f1"] == held_out["f1_always_answering"] == held_out["f1_never_answering"] == 50
    calibration, held_out = calibrate_answers([*first, answer("b", 0, False), answer("b", 4, True)])
    assert held_out["f1"] == 100
    assert calibration.score(1) < calibration.threshold < calibration.score(3)


@pytest.mark.parametrize("is_multi_label", [False, True])
def test_an_overconfident_classifier_is_cooled(is_multi_label):
    random, labels = np.random.default_rng(0), np.array(["a", "b", "c"])
    predictions = []
    for number, logits in enumerate(random.normal(0, 2, (1500, 3))):
        right = labels[random.random(3) < sigmoid(logits)]
        if not is_multi_label:
            right = labels[[np.argmax(logits + random.gumbel(size=3))]]
        fields = {"document": str(number), "logits": 4 * logits, "expected": right.tolist()}
        predictions.append(LabelPrediction.model_construct(**fields))
    calibration, held_out = calibrate_labels(predictions, labels.tolist(), is_multi_label)
    assert calibration.scale == pytest.approx(0.25, rel=0.1)
    assert held_out["miscalibration"] < 4 < held_out["miscalibration_before"]
