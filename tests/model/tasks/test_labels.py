import math

import numpy as np
import pytest

from unabridged_model.bundle.scores import PooledLogits, to_scores

VOTES = PooledLogits().add(np.float32([2, 0]), weight=3).add(np.float32([-2, 4]), weight=1)


def test_the_mean_weighs_windows_by_their_new_tokens():
    assert to_scores(VOTES.logits("mean"), "regression") == [1, 1]
    assert to_scores(VOTES.logits("mean"), "single_label") == pytest.approx([0.5, 0.5])


def test_the_maximum_is_taken_for_each_label():
    expected = [1 / (1 + math.exp(-2)), 1 / (1 + math.exp(-4))]
    assert to_scores(VOTES.logits("max"), "multi_label") == pytest.approx(expected)


def test_extreme_logits_do_not_overflow():
    votes = PooledLogits().add(np.float32([2000, -2000]), 1)
    assert (
        to_scores(votes.logits("mean"), "single_label")
        == to_scores(votes.logits("mean"), "multi_label")
        == [1, 0]
    )
