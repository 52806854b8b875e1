"""Spans from JSON Lines and from CoNLL files."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Annotation
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.datasets.scoring import character_counts, micro_f1, span_counts

WORDS = ["Zoë", "Hart", "Ann", "of", "Acme", "Oven", "AG", None, "Bolt", "#", "1"]
SCHEMES = {
    "IOB1": "I-PER I-PER B-PER O I-ORG I-ORG I-ORG _ I-ORG O O",
    "BIO": "B-PER I-PER B-PER O B-ORG I-ORG I-ORG _ B-ORG O O",
    "BILOU": "B-PER L-PER U-PER O B-ORG I-ORG L-ORG _ U-ORG O O",
    "BIOES": "B-PER E-PER S-PER O B-ORG I-ORG E-ORG _ S-ORG O O",
}
ENTITIES = [("Zoë Hart", "PER"), ("Ann", "PER"), ("Acme Oven AG", "ORG"), ("Bolt", "ORG")]
TEXT = "😀 Acme AG pays."


@pytest.fixture
def load(tmp_path):
    def write(content, name="data.conll", task=None):
        (tmp_path / name).write_bytes(content.encode())
        return load_dataset(tmp_path / name, task)

    return write


def conll(scheme="BIO", between=" "):
    pairs = zip(WORDS, SCHEMES[scheme].split(), strict=True)
    return "".join(f"{word}{between}{tag}\n" if word else "\n" for word, tag in pairs)


def quoted(document):
    return [(document.text[span.start : span.end], span.label) for span in document.spans]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("between", [" ", "\t", " NNP ", "\tNNP\tB-NP\t", "   X  - "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_every_scheme_and_layout_gives_the_same_spans(load, scheme, between, newline):
    content = f"-DOCSTART- -X- O O\n\n# id = 1\n{conll(scheme, between)}" * 2
    dataset = load(content.replace("\n", newline), "data.txt")
    assert (dataset.task, dataset.labels) == ("tag", ("ORG", "PER"))
    assert [quoted(each) for each in dataset.documents] == [ENTITIES] * 2
    assert dataset.documents[1].text == "Zoë Hart Ann of Acme Oven AG\nBolt # 1"


@pytest.mark.parametrize(("name", "task"), [("a.conll", None), ("a.tsv", "tag"), ("a.txt", "tag")])
def test_without_marks_each_sentence_is_a_document(load, name, task):
    documents = load("[ O\n" + conll(), name, task).documents
    assert [quoted(each) for each in documents] == [ENTITIES[:3], ENTITIES[3:]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a O\nb\n", "line 2: 'b' is not a word and then its tag"),
        ("a O\n\nb B-PER NNP\n", "line 3.*last column must be O"),
        ("a O\nNew York B-LOC\n", "line 2: there are 3 columns, and 2"),
        ("1 Ann B-PER\n2 pays O\n", "line 1: the first column holds numbers"),
        ("a B-PER\n\nb B-Per\n", "line 3: the label 'Per' is nearly"),
        ("a O\n", "no labelled spans"),
    ],
)
def test_a_bad_conll_file_is_refused_with_its_line(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_json_spans_may_overlap_and_lose_their_blank_edges(load):
    spans = [{"start": 1, "end": 10, "label": "ORG"}, [2, 6, "NAME"], ["2", 6.0, "NAME"]]
    rows = [{"id": "a", "text": TEXT, "spans": spans}, {"text": "No one.", "spans": []}]
    first, second = load("\n".join(map(json.dumps, rows)), "data.jsonl").documents
    assert (first.id, quoted(first)) == ("a", [("Acme", "NAME"), ("Acme AG", "ORG")])
    assert second.spans == ()


def test_offsets_that_cut_a_word_are_pointed_out(load, caplog):
    load(json.dumps({"text": TEXT, "spans": [[2, 6, "A"], [10, 14, "A"]]}), "data.jsonl")
    assert not caplog.text
    load(json.dumps({"text": TEXT, "spans": [[3, 7, "A"]]}), "data.jsonl")  # counted in UTF-16
    assert "line 1: 'cme' starts or ends inside a word" in caplog.text


def test_a_file_with_labels_too_is_for_classification_unless_told(load, caplog):
    row = json.dumps({"text": TEXT, "label": "invoice", "spans": [[2, 6, "ORG"]]})
    with caplog.at_level(logging.INFO):
        assert load(row, "data.jsonl").labels == ("invoice",)
    assert "add --task tag" in caplog.text
    assert load(row, "data.jsonl", "tag").labels == ("ORG",)


@pytest.mark.parametrize(
    ("spans", "cause"),
    [
        (None, '"spans" must be a list'),
        ([{"start": 2, "label": "A"}], '"end" is missing'),
        ([{"start": 2, "end": 6}], 'there is no "label"'),
        ([[-1, 6, "A"]], '"start" is -1'),
        ([[2.5, 6, "A"]], '"start" is 2.5'),
        ([[6, 6, "A"]], "not a stretch"),
        ([[2, 16, "A"]], "text of 15 characters"),
        ([[1, 2, "A"]], "only white space"),
        ([[2, 6, "O"]], "outside any span"),
        ([[2, 6, ["A", "B"]]], "one label"),
        ([{"start": 3, "end": 7, "label": "A", "text": "Acme"}], "holds 'cme ', and the span"),
    ],
)
def test_a_bad_span_is_refused_with_its_line(load, spans, cause):
    rows = [{"text": TEXT, "spans": [[2, 6, "A"]]}, {"text": TEXT, "spans": spans}]
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        load("\n".join(map(json.dumps, rows)), "data.jsonl")


def test_only_an_exact_span_is_a_hit():
    right = [Annotation(0, 4, "A"), Annotation(5, 9, "A"), Annotation(10, 12, "B")]
    said = [right[0], Annotation(5, 8, "A"), Annotation(10, 12, "A"), Annotation(13, 14, "C")]
    assert span_counts(said, right) == (1, 3, 2)
    assert micro_f1([(1, 3, 2), (1, 0, 0)]) == pytest.approx(4 / 9)


SPANS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 8), st.sampled_from("AB")), max_size=6
)


@given(SPANS, SPANS)
def test_overlap_counts_each_labelled_character_once(one, other):
    said, true = (
        {(at + n, x) for at, size, x in side for n in range(size)} for side in (one, other)
    )
    sides = ([Annotation(at, at + size, x) for at, size, x in side] for side in (one, other))
    assert character_counts(*sides) == (len(said & true), len(said - true), len(true - said))
