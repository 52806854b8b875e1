import math

import numpy as np
import pytest

from unabridged_model.reading.labels import Votes

VOTES = Votes().add(np.float32([2, 0]), weight=3).add(np.float32([-2, 4]), weight=1)


def test_the_mean_weighs_windows_by_their_new_tokens():
    assert VOTES.scores("regression", "mean") == [1, 1]
    assert VOTES.scores("single_label", "mean") == pytest.approx([0.5, 0.5])


def test_the_maximum_is_taken_for_each_label():
    expected = [1 / (1 + math.exp(-2)), 1 / (1 + math.exp(-4))]
    assert VOTES.scores("multi_label", "max") == pytest.approx(expected)


def test_extreme_logits_do_not_overflow():
    votes = Votes().add(np.float32([2000, -2000]), 1)
    assert votes.scores("single_label", "mean") == votes.scores("multi_label", "mean") == [1, 0]
