"""Span search, with logits chosen by the test in place of a network's."""

import itertools
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tasks import make_task
from tests.texts import prose
from unabridged_client.schema.qa import MAX_ANSWERS
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Output
from unabridged_model.tasks.qa import beam_spans


@dataclass
class Scripted:
    """Gives document token n the logits start[n] and end[n], and every other position 0."""

    start: np.ndarray
    end: np.ndarray
    step: int
    position: int = 0
    batch_tokens: int = 1  # a window at a time

    def run(self, passes):
        [item] = passes
        heads = {}
        for name, script in (("start_logits", self.start), ("end_logits", self.end)):
            heads[name] = np.zeros(len(item.ids))
            heads[name][item.document] = script[self.position :][: len(item.ids[item.document])]
        self.position += self.step
        return [Output(heads, ())]


def offsets_of(bundle, text):
    return np.concatenate([piece.offsets for piece in bundle.tokenizer.pieces([text])])


def answers(bundle, text, start, end, **options):
    task = make_task(bundle, "Who?", **options)
    runner = Scripted(start, end, Layout(bundle.manifest, task.question).step)
    return WindowReader(bundle, runner).read(text, task).state.answers


def point_at(bundle, text, wanted, **options):
    """The answers of a model that is sure of the tokens that touch `wanted`."""
    offsets, at = offsets_of(bundle, text), text.index(wanted)
    touching = np.nonzero((offsets[:, 1] > at) & (offsets[:, 0] < at + len(wanted)))[0]
    start, end = np.full((2, len(offsets)), -5.0)
    start[touching[0]] = end[touching[-1]] = 5
    return answers(bundle, text, start, end, **options)


@settings(max_examples=30)
@given(seed=st.integers(0, 999), num_words=st.integers(1, 45), max_tokens=st.integers(1, 12))
def test_one_window_gives_what_brute_force_gives(bundles, seed, num_words, max_tokens):
    bundle, text = bundles("bert", "span"), " ".join(["fee"] * num_words)
    start, end = np.random.default_rng(seed).normal(size=(2, num_words))
    spans = [(i, j) for i in range(num_words) for j in range(i, min(i + max_tokens, num_words))]
    expected = []
    for i, j in sorted(spans, key=lambda span: -start[span[0]] - end[span[1]]):
        if all(j < a or b < i for a, b in expected):
            expected.append((i, j))
    found = answers(bundle, text, start, end, max_answer_tokens=max_tokens)
    assert [(a.start, a.end, a.log_odds) for a in found] == [
        (4 * i, 4 * j + 3, pytest.approx(start[i] + end[j])) for i, j in expected[:MAX_ANSWERS]
    ]


@pytest.mark.parametrize("seed", range(8))
def test_many_windows_give_what_brute_force_gives_window_by_window(bundles, seed):
    bundle, draw, spans = bundles("bert", "span"), np.random.default_rng(seed), []
    task = make_task(bundle, "Who?", max_answer_tokens=6)
    step, firsts = Layout(bundle.manifest, task.question).step, itertools.count()

    def run(passes):
        [item], first = passes, next(firsts) * step
        start, end = draw.normal(first / 300, size=(2, len(item.ids))).round(1)  # with ties
        start[0] = end[0] = 0
        at, size = item.document.start, len(item.ids[item.document])
        own = [
            (4 * (first + i), 4 * (first + j) + 3, start[at + i] + end[at + j])
            for i in range(size)
            for j in range(i, min(i + 6, size))
        ]
        ranked, spans[:] = sorted(spans + own, key=lambda span: -span[2]), []
        for a, b, score in ranked:
            if len(spans) < MAX_ANSWERS and all(b <= c or d <= a for c, d, _ in spans):
                spans.append((a, b, score))
        return [Output({"start_logits": start, "end_logits": end}, ())]

    found = WindowReader(bundle, SimpleNamespace(run=run, batch_tokens=1)).read("fee " * 900, task)
    assert [(each.start, each.end, each.log_odds) for each in found.state.answers] == spans


@pytest.mark.parametrize(("architecture", "null"), [("bert", 0), ("xlnet", -1)])
def test_a_span_is_weighed_against_no_answer_in_its_own_window(bundles, architecture, null):
    bundle, windows = bundles(architecture, "span"), iter([(9, 8), (3, 1)])

    def run(passes):
        [item], (span, no_answer) = passes, next(windows, (-9, 0))
        logits = np.full(len(item.ids), -50.0)
        logits[item.document.start + 5], logits[null] = span, no_answer
        return [Output({"start_logits": logits, "end_logits": logits}, item.memory)]

    found = WindowReader(bundle, SimpleNamespace(run=run, batch_tokens=1)).read(
        "fee " * 200, make_task(bundle, "Who?")
    )
    best, second = found.state.answers[:2]
    assert (best.log_odds, second.log_odds) == (4, 2)
    assert best.start > second.start


@settings(max_examples=20)
@given(seed=st.integers(0, 999))
def test_the_best_span_of_many_windows_is_the_best_of_all(bundles, seed):
    start, end = np.random.default_rng(seed).normal(size=(2, 400))
    spans = [(i, j) for i in range(400) for j in range(i, min(i + 16, 400))]
    i, j = max(spans, key=lambda span: start[span[0]] + end[span[1]])
    best = answers(bundles("bert", "span"), "fee " * 400, start, end, max_answer_tokens=16)[0]
    assert (best.start, best.end) == (4 * i, 4 * j + 3)


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("😀 Fee: $5", "$5"),
        ("Signed by  Acme AG.", "Acme AG"),
        ("？…… ﬁnal café", "ﬁnal café"),
        ("the cafe\u0301 is shut", "cafe\u0301"),
        ("每件的费用是五元，买方应在四十五天内付款。", "五元"),
        (prose(300) + "\r\n Zug \r\n" + prose(50), "Zug"),
    ],
    ids=["emoji", "two spaces", "ligature", "combining", "chinese", "late"],
)
def test_offsets_are_exact_and_hold_no_outer_space(bundles, architecture, text, wanted):
    best = point_at(bundles(architecture, "span"), text, wanted)[0]
    assert best.text == text[best.start : best.end] == wanted


def test_an_answer_in_the_overlap_appears_once(bundles):
    text = "fee " * 45 + "dog " + "fee " * 100  # windows are 59 tokens, 43 apart
    found = point_at(bundles("bert", "span"), text, "dog")[:5]
    assert len(found) == 5
    assert ["dog" in answer.text for answer in found] == [True, False, False, False, False]


def test_a_long_answer_across_a_seam_is_found_whole(bundles):
    small = bundles("bert", "span")
    bundle = replace(
        small, manifest=small.manifest.model_copy(update={"window": 512, "overlap": 128})
    )
    clause = "dog " * 99 + "fox"
    text = "fee " * 450 + clause + " fee" * 300
    assert point_at(bundle, text, clause, max_answer_tokens=128)[0].text == clause


def test_filler_and_a_short_tail_do_not_displace_an_answer(bundles):
    bundle, clause = bundles("bert", "span"), "the fee is $5"
    alone = point_at(bundle, clause, "$5")[0]
    padded = point_at(bundle, clause + " law" * (54 + 100 * 43 + 3), "$5")[0]
    assert replace(padded, context=clause) == alone


def test_form_feeds_give_the_page(bundles):
    text = "\f".join([prose(100), prose(100), "Zug " + prose(20), prose(30)])
    assert point_at(bundles("bert", "span"), text, "Zug")[0].page == 3


def test_a_beam_pairs_each_end_with_its_start():
    heads = {
        "start_top_index": np.array([1, 3]),
        "start_top_probs": np.array([0.6, 0.3]),
        "end_top_index": np.array([2, 3, 0, 9]),  # the best end of each start, then the second
        "end_top_probs": np.array([0.5, 0.8, 0.2, 0.1]),
        "cls_logits": np.array(-np.log(3)),  # a quarter impossible
    }
    spans = beam_spans(heads, slice(0, 5), max_tokens=4)
    assert list(zip(spans.first, spans.last, strict=True)) == [(1, 2), (3, 3)]
    assert 1 / (1 + np.exp(-spans.log_odds)) == pytest.approx([0.75 * 0.3, 0.75 * 0.24])


@pytest.mark.parametrize("num_before", [0, 3, 150, 400])
def test_context_is_the_text_around_an_answer_in_whole_words(bundles, num_before):
    text = "supplier " * num_before + "Zug" + " supplier" * 90
    best = point_at(bundles("bert", "span"), text, "Zug")[0]
    assert text[best.context_start :].startswith(best.context)
    before, after = (side.split() for side in best.context.split("Zug"))
    assert {*before, *after} == {"supplier"}
    assert min(num_before, 3) <= len(before) <= 11
    assert 3 <= len(after) <= 11


def test_each_occurrence_of_an_answer_has_its_own_offsets(bundles):
    text, script = "fee " * 300, np.full(300, -5.0)
    script[[7, 50, 280]] = 4, 5, 3
    found = answers(bundles("bert", "span"), text, script, script, max_answer_tokens=8)[:3]
    assert [(each.text, each.start) for each in found] == [("fee", 4 * n) for n in (50, 7, 280)]
