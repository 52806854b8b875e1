import numpy as np
import pytest

from loadtests.quality import baselines

TEXT = "Acme pays forty francs"
WORDS = np.array([(0, 4), (5, 9), (10, 15), (16, 22)])
# Null first, then two tokens. The second window's logits are higher, and its softmax is flatter.
WINDOWS = [
    baselines.Logits(np.log([[0.1, 0.8, 0.1], [0.1, 0.2, 0.7]]), np.array([(2, 4), (5, 9)])),
    baselines.Logits(np.log([[0.2, 0.5, 0.3], [0.2, 0.5, 0.3]]) + 9, WORDS[2:]),
]


@pytest.mark.parametrize(("max_tokens", "expected"), [(2, "Acme pays"), (1, "forty")])
def test_the_old_rule_takes_a_softmax_in_each_window_and_whole_words(max_tokens, expected):
    assert baselines.pipeline_answer(WINDOWS, TEXT, WORDS, max_tokens) == expected


def test_the_summed_rule_lets_a_repeated_answer_win():
    windows = [WINDOWS[0], *[WINDOWS[1]] * 3]  # "forty" has 0.25 three times, "Acme pays" 0.56 once
    assert baselines.pipeline_answer(windows, TEXT, WORDS, 2) == "Acme pays"
    assert baselines.summed_answer(windows, TEXT, WORDS, 2) == "forty"


def test_the_old_rule_weighs_the_least_null_against_the_best_span():
    assert baselines.minimum_null(WINDOWS) == pytest.approx(0.01)
    assert baselines.null_against_span(WINDOWS) == pytest.approx(0.01 / 0.56)
