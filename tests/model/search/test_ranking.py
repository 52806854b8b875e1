import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.model.reading.test_reader import reader_of
from tests.tasks import make_task
from tests.texts import awkward_texts, prose
from unabridged_model.reading.reading import Reading
from unabridged_model.runtime.layout import Layout
from unabridged_model.search import index
from unabridged_model.search import ranking as search
from unabridged_model.text.source import PlainText


@pytest.fixture(scope="module")
def reader(bundles):
    return reader_of(bundles("bert", "span"))


def blocks_of(reader, text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "BLOCK", 500)
        return [block for block, _ in index.index(reader.bundle.tokenizer.pieces([text]))]


def chosen_texts(reader, text, question, count):
    task = make_task(reader.bundle, question, max_windows=count)
    layout = Layout(reader.bundle.manifest, task.question)
    choice = search.choose(blocks_of(reader, text), task.selection, layout)
    windows = list(reader.windows(PlainText(text), task, Reading(task.start())))
    assert choice.num_windows == len(windows)
    return [text[windows[n].offsets[0, 0] : windows[n].offsets[-1, 1]] for n in choice.starts]


@pytest.mark.parametrize(
    ("filler", "clause", "question"),
    [
        (prose(400) + " ", "the fox watches the warehouse", "Who watched warehouses?"),
        ("供应商应在三十天内交货。" * 400, "我们在北京读书", "谁在北京？"),
        (prose(400) + " ", "the wa\u00adre\u00ad\nhouse", "Which ware\u00adhouse?"),
    ],
    ids=["english", "unspaced", "soft hyphens"],
)
def test_the_one_window_with_the_questions_words_is_chosen(reader, filler, clause, question):
    [best] = chosen_texts(reader, filler + clause + " " + filler, question, 1)
    assert clause in best


def test_words_that_stand_together_beat_the_same_words_apart(reader):
    apart = "fox" + " law" * 40 + " dog" + " law" * 200
    [best] = chosen_texts(reader, apart + " fox dog" + " law" * 200, "fox dog?", 1)
    assert "fox dog" in best


@pytest.mark.parametrize("question", ["?", "Zebra?"])
def test_with_no_match_the_first_windows_are_read(reader, question):
    first, second = chosen_texts(reader, "dog " + "law " * 500, question, 2)
    assert (first[:3], second[:3]) == ("dog", "law")


@given(seed=st.integers(0, 99), num_tokens=st.integers(1, 300), length=st.integers(1, 30))
@settings(max_examples=25)
def test_scores_are_bm25_of_the_window_and_of_its_best_passage(reader, seed, num_tokens, length):
    words = np.random.default_rng(seed).integers(30, size=num_tokens).tolist()
    layout = Layout(reader.bundle.manifest, (0,) * length)

    def bm25(starts, size):
        texts = [words[start : start + size] for start in starts]
        scores = dict.fromkeys(starts, 0.0)
        for word in range(3):
            holding = sum(word in text for text in texts)
            idf = math.log(1 + (len(texts) - holding + 0.5) / (holding + 0.5))
            for start, text in zip(starts, texts, strict=True):
                scores[start] += idf * text.count(word) * 2.2 / (text.count(word) + 1.2)
        return scores

    size = layout.room // 2
    passages = bm25(range(0, num_tokens, size // 2), size)
    expected = [
        score + max(v for at, v in passages.items() if start <= at <= start + layout.room - size)
        for start, score in bm25(
            range(0, max(num_tokens - 16, 1), layout.step), layout.room
        ).items()
    ]
    places = [(1, np.flatnonzero(np.array(words) == word)) for word in range(3)]
    assert search.score_windows(places, num_tokens, layout) == pytest.approx(expected)


@settings(max_examples=15)
@given(text=awkward_texts, count=st.integers(1, 4))
def test_a_chosen_window_is_the_one_that_a_full_reading_has(reader, text, count):
    task = make_task(reader.bundle, "Who shall pay 四十五天?", max_windows=count)
    layout, blocks = Layout(reader.bundle.manifest, task.question), blocks_of(reader, text)
    windows = list(reader.windows(PlainText(text), task, Reading(task.start())))
    expected = Reading(task.start())
    for number in search.choose(blocks, task.selection, layout).starts:
        expected, _ = reader.step(task, expected, (), windows[number])
    found = reader.read(text, task)
    assert found.state.answers == expected.state.answers
    assert found.num_windows == min(count, len(windows)) == len(windows) - found.num_skipped
    assert found.num_tokens == sum(window.num_new for window in windows)


def test_enough_windows_give_the_full_reading_even_with_memory(bundles):
    reader, text = reader_of(bundles("xlnet", "span")), prose(200)
    task = make_task(reader.bundle, "Who signed?", max_windows=999)
    chosen, whole = reader.read(text, task), reader.read(text, replace(task, selection=None))
    assert (chosen.state, chosen.num_windows) == (whole.state, whole.num_windows)


def test_a_damaged_block_or_one_of_another_format_is_not_loaded(reader):
    block = blocks_of(reader, prose(50))[0]
    blob = block.dump()
    np.testing.assert_equal(vars(index.Block.load(blob)), vars(block))
    for damaged in (blob[:-1], blob[:-1] + b"\xff", b"\x02" + blob[1:], b""):
        assert index.Block.load(damaged) is None
