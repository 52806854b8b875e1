"""A draft reads every window, and only the close calls are read again."""

from dataclasses import replace

import numpy as np
import pytest

from tests.drafts import with_noisy_draft
from tests.tasks import make_task
from tests.texts import prose
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.tasks.qa import MAX_VERIFIED

TEXTS = [prose(300, seed=seed) for seed in range(12)]


def readers(bundle, error):
    runner = open_runner(bundle, REFERENCE, 1)
    return WindowReader(bundle, runner), WindowReader(bundle, with_noisy_draft(runner, error))


def test_the_best_answer_is_the_exact_one_though_the_draft_alone_misses_it(bundles):
    bundle, error = bundles("bert", "span"), 0.15
    exact, drafting = readers(bundle, error)
    task = make_task(bundle, "who was it")
    alone = WindowReader(bundle, drafting.runner.draft)
    num_missed = num_read = num_verified = 0
    for text in TEXTS:
        right = exact.read(text, task)
        # A score adds up four logits, and either of two windows may be off.
        reading = drafting.read(text, replace(task, margin=8 * error))
        assert reading.state.answers[0] == right.state.answers[0]
        assert (reading.num_windows, reading.num_tokens) == (right.num_windows, right.num_tokens)
        assert len(reading.state.answers) > 5
        assert all(text[x.start : x.end] == x.text for x in reading.state.answers)
        num_missed += alone.read(text, task).state.answers[0].text != right.state.answers[0].text
        num_read, num_verified = num_read + right.num_windows, num_verified + reading.num_verified
    assert num_missed
    assert len(TEXTS) <= num_verified < num_read


def test_no_more_than_a_few_windows_are_verified_however_many_tie(bundles):
    bundle = bundles("bert", "span")
    task = replace(make_task(bundle, "who was it"), margin=1e9)
    reading = readers(bundle, 0.1)[1].read(prose(1500), task)
    assert reading.num_verified == MAX_VERIFIED < reading.num_windows


def test_a_question_on_one_window_skips_the_draft(bundles):
    bundle = bundles("bert", "span")
    exact, drafting = readers(bundle, 5)
    task = make_task(bundle, "who was it")
    reading = drafting.read(prose(10), replace(task, margin=1))
    assert (reading.state, reading.num_verified) == (exact.read(prose(10), task).state, 0)


@pytest.mark.parametrize("architecture", ["roberta", "xlnet"])
def test_a_close_label_is_read_again_whole_and_a_clear_one_is_not(bundles, architecture):
    bundle = bundles(architecture, "single_label")
    exact, drafting = readers(bundle, 0.05)
    task = make_task(bundle)
    leads = [
        np.diff(np.sort(each.state.votes.logits("mean")))[-1]
        for each in drafting.read_texts(TEXTS, replace(task, margin=0))
    ]
    margin = float(np.median(leads))
    readings = drafting.read_texts(TEXTS, replace(task, margin=margin))
    for text, lead, reading in zip(TEXTS, leads, readings, strict=True):
        right = exact.read(text, task)
        assert reading.num_verified == (right.num_windows if lead < margin else 0)
        assert (reading.state == right.state) == (lead < margin)
