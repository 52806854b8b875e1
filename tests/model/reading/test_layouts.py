"""The same words in another layout give the same result, with offsets into their own text."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.model.reading.test_reader import reader_of
from tests.tasks import make_task
from tests.texts import folded, laid_out, prose
from unabridged_model.tasks.tag import Tag

pytestmark = pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
seeds = st.integers(0, 999)


def texts(seed):
    clean = folded(f"{prose(70, seed)} 买方应在四十五天内付款。{prose(20, seed)}")
    return clean, laid_out(clean, seed)


def places(text, found):
    """Where each lies in the folded text, once its offsets and page are known to be exact."""
    for each in found:
        assert text[each.start : each.end] == each.text
        assert each.page == 1 + text.count("\f", 0, each.start)
        assert "" not in (folded(each.text[0]), folded(each.text[-1]))
    return [(len(folded(text[: each.end])), folded(each.text)) for each in found]


@settings(max_examples=5)
@given(seed=seeds, max_windows=st.sampled_from([None, 2]))
def test_answers(bundles, architecture, seed, max_windows):
    reader, results = reader_of(bundles(architecture, "span")), []
    question = "Who signed the invoice?"
    for text, asked in zip(texts(seed), [question, laid_out(question, seed)], strict=True):
        answers = reader.read(text, make_task(reader.bundle, asked, max_windows)).state.answers
        results.append((places(text, answers), [each.log_odds for each in answers]))
    assert results[0] == results[1] != ([], [])


@settings(max_examples=5)
@given(seed=seeds)
def test_spans(bundles, architecture, seed):
    reader, results = reader_of(bundles(architecture, "tokens")), []
    for text in texts(seed):
        spans = reader.read(text, Tag()).parts
        results.append((places(text, spans), [(each.label, each.score) for each in spans]))
    assert results[0] == results[1] != ([], [])


@settings(max_examples=3)
@given(seed=seeds)
def test_labels_and_evidence(bundles, architecture, seed):
    reader, results = reader_of(bundles(architecture, "single_label")), []
    for text in texts(seed):
        state = reader.read(text, make_task(reader.bundle)).state
        results.append((places(text, state.evidence), replace(state, evidence=())))
    assert results[0] == results[1]
    assert results[0][0]
