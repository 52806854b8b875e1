import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.texts import awkward_texts, prose
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.passes import Output
from unabridged_model.tasks import tag
from unabridged_model.tasks.tag import Tag

BIO = ("O", "B-PER", "I-PER", "B-ORG", "I-ORG")


def scripted(bundle, text, logits_at, task=None, **manifest):
    """Read with a network that gives `logits_at(window number, token in the document)`."""
    bundle = Bundle(bundle.path, bundle.manifest.model_copy(update=manifest))
    task, numbers = task or Tag(), iter(range(10**6))
    step = task.layout(bundle.manifest).step

    def run(passes):
        [framed], number = passes, next(numbers)
        logits = np.zeros((len(framed.ids), len(bundle.manifest.labels)), np.float32)
        for n in range(framed.document.start, framed.document.stop):
            logits[n] = logits_at(number, number * step + n - framed.document.start)
        return [Output({"token_logits": logits}, ())]

    return WindowReader(bundle, SimpleNamespace(run=run, batch_tokens=1)).read(text, task).parts


def one_hot(labels, name):
    return 9 * np.eye(len(labels))[labels.index(name)]


def offsets(bundle, text):
    return np.concatenate([piece.offsets for piece in bundle.tokenizer.pieces([text])]).tolist()


def found(spans):
    return sorted((span.start, span.end, span.label) for span in spans)


@pytest.fixture(scope="module")
def bert(bundles):
    return bundles("bert", "tokens")


@pytest.mark.parametrize(
    "names",
    [
        "B-PER I-PER B-PER O B-ORG B-PER",
        "I-PER I-PER B-PER O I-ORG I-PER",
        "B-PER L-PER U-PER O U-ORG U-PER",
        "B-PER E-PER I-PER O S-ORG PER",
    ],
    ids=["BIO", "IOB1", "BILOU", "BIOES"],
)
def test_every_scheme_gives_the_same_spans(bert, names):
    names = names.split()
    labels = tuple(dict.fromkeys(names))
    spans = scripted(bert, "fee " * 6, lambda _, n: one_hot(labels, names[n]), labels=labels)
    assert found(spans) == [(0, 7, "PER"), (8, 11, "PER"), (16, 19, "ORG"), (20, 23, "PER")]


@pytest.mark.parametrize("overlap", [0, 1, 16, 50])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
def test_a_span_is_whole_words_wherever_the_seams_fall(bundles, architecture, overlap):
    """Only a word's first token is labelled rightly, and the words are of many tokens."""
    bundle, random = bundles(architecture, "tokens"), np.random.default_rng(overlap)
    words = ["".join(random.choice(list("aeiost"), random.integers(1, 9))) for _ in range(400)]
    text = " ".join(words)
    names = "".join(random.choice(list("OBI"), len(words), p=[0.2, 0.1, 0.7]))
    places = [match.span() for match in re.finditer(r"\S+", text)]
    word_of = [text.count(" ", 0, end) for _, end in offsets(bundle, text)]

    def logits_at(_, token):
        is_first = token == 0 or word_of[token] != word_of[token - 1]
        name = names[word_of[token]]
        return one_hot(BIO, "B-ORG" if not is_first else "O" if name == "O" else f"{name}-PER")

    if not overlap and architecture != "bert":  # a word's lone space may end the window before
        overlap = 2
    spans = scripted(bundle, text, logits_at, overlap=overlap, memory=0, memory_layers=0)
    runs = re.finditer("[BI]I*", names)
    assert found(spans) == [(places[x.start()][0], places[x.end() - 1][1], "PER") for x in runs]
    assert all(text[span.start : span.end] == span.text for span in spans)


@pytest.mark.parametrize(("overlap", "memory"), [(16, 0), (15, 0), (50, 0), (16, 6), (16, 48)])
@pytest.mark.parametrize("count", [62, 63, 108, 300])
def test_a_token_is_labelled_by_the_window_where_it_has_most_context(bert, overlap, memory, count):
    room, step = 62, 62 - overlap
    labels = tuple(f"B-{number}" for number in range(40))
    spans = scripted(
        bert,
        "fee " * count,
        lambda window, _: one_hot(labels, f"B-{window}"),
        labels=labels,
        overlap=overlap,
        memory=memory,
    )
    starts = range(0, max(count - overlap, 1), step)

    def context(token, start):
        left = token - start + memory if start else np.inf
        right = start + room - 1 - token if start != starts[-1] else np.inf
        return min(left, right) if start <= token < start + room else -1

    assert len(spans) == count
    for span in spans:
        token = span.start // 4
        best = max(context(token, start) for start in starts)
        # Half a window on each side is all that the middle of one has.
        assert context(token, int(span.label) * step) >= min(best, room // 2 - 1)


def test_labels_that_overlap_each_have_their_spans(bert):
    given = {0: [0], 1: [1, 2], 2: [1, 3], 3: [3], 4: [2]}

    def logits_at(_, token):
        return [9 if column in given.get(token, ()) else -9 for column in range(4)]

    spans = scripted(bert, "fee " * 6, logits_at, head="multi_label_tokens", labels=BIO[1:])
    assert found(spans) == [(0, 11, "PER"), (4, 15, "ORG"), (16, 19, "ORG")]


def test_a_guess_is_the_words_round_a_peak_even_across_a_seam(bert):
    def logits_at(_, token):
        return [5, -9, {52: 2.8, 53: 3, 54: 2.9, 55: 2.9, 90: 1}.get(token, -9), -9, -9]

    assert not scripted(bert, "fee " * 200, logits_at)
    guesses = scripted(bert, "fee " * 200, logits_at, Tag(floor=0.05))
    assert set(found(guesses)) == {(52 * 4, 56 * 4 - 1, "PER")}


def test_a_span_that_never_ends_is_split_and_loses_nothing(bert, monkeypatch):
    monkeypatch.setattr(tag, "MAX_SPAN", 399)
    spans = scripted(bert, "fee " * 300, lambda *_: one_hot(BIO, "I-ORG"))
    assert found(spans) == [(0, 399, "ORG"), (400, 799, "ORG"), (800, 1199, "ORG")]


def test_unspaced_text_is_not_widened_to_its_sentence(bundles):
    bundle, text = bundles("xlnet", "tokens"), "供应商应在三十天内交货。"
    inside = [start >= 5 and end <= 8 for start, end in offsets(bundle, text)]
    [span] = scripted(bundle, text, lambda _, n: one_hot(BIO, "I-ORG" if inside[n] else "O"))
    assert span.text == "三十天"


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
@settings(max_examples=15)
@given(text=awkward_texts, floor=st.sampled_from([None, 0.0]))
def test_offsets_and_pages_are_exact(bundles, architecture, text, floor):
    bundle, text = bundles(architecture, "tokens"), f"{text} fee\f{prose(40)}"
    reader = WindowReader(bundle, open_runner(bundle, REFERENCE, 1))
    for span in reader.read(text, replace(Tag(), floor=floor)).parts:
        assert text[span.start : span.end] == span.text == span.text.strip() != ""
        assert span.page == 1 + text.count("\f", 0, span.start)
