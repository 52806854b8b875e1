import json
from dataclasses import replace

import numpy as np
import pytest

from tests.agreements import BOTH, CLAUSES, TEST, TRAIN, write
from unabridged_client.errors import InputError, ModelError
from unabridged_model.datasets.dataset import Annotation
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.cells import right_spans
from unabridged_model.teaching.clauses import MAX_SPAN, best_spans
from unabridged_model.teaching.sentences import MAX_SENTENCE, Sentences, whole
from unabridged_model.teaching.taught import Base, Taught
from unabridged_model.teaching.teach import teach
from unabridged_model.teaching.wordings import Matching, Wording

BASE = Base(source="base", origin="base", dimensions=2)


@pytest.fixture
def data(tmp_path):
    return lambda task, rows=TRAIN: load_dataset(write(tmp_path / "data.jsonl", rows), task)


def taught_on(dataset):
    return teach(dataset, [Sentences.of(each.text) for each in dataset.documents])


def test_clauses_are_found_in_new_documents_and_nowhere_else(data):
    taught = taught_on(data("tag"))
    for row in TEST:
        sentences = Sentences.of(row["text"])
        found = [
            {"start": start, "end": end, "label": taught.manifest.labels[column]}
            for number, column in np.argwhere(whole(taught.head.log_odds(sentences)) > 0)
            for start, end in [sentences.spans[number]]
        ]
        assert found == row["spans"]
    assert taught.manifest.overall.f1 == 100


def test_a_clause_that_every_example_has_can_still_be_absent(data):
    taught = taught_on(data("tag", [row for row in TRAIN if len(row["spans"]) == 2][:3]))
    for row in TEST:
        assert (whole(taught.head.log_odds(Sentences.of(row["text"]))) > 0).sum() <= len(
            row["spans"]
        )


def test_labels_that_cannot_be_learnt_are_not_called_good(data):
    """On the documents that it was fitted to, a head would score near 100."""
    rows = []
    for number, row in enumerate(TRAIN):
        start, end = Sentences.of(row["text"]).spans[2 + number].tolist()
        rows.append(row | {"spans": [{"start": start, "end": end, "label": "noise"}]})
    assert taught_on(data("tag", rows)).manifest.overall.f1 < 30


def test_a_cell_that_nobody_checked_is_no_counterexample(data):
    full = data("tag")
    bare = [
        each.with_spans(x for x in each.spans if x.label != "Insurance")
        for each in full.documents[7:]
    ]

    def f1(unknown):
        rest = (replace(each, unknown=frozenset(unknown)) for each in bare)
        taught = taught_on(replace(full, documents=(*full.documents[:7], *rest)))
        return taught.manifest.quality["Insurance"].f1

    assert f1({"Insurance"}) == 100 > f1(())


def test_a_label_is_read_where_it_stands(data):
    taught = taught_on(data("classify"))
    logits = [whole(taught.head.weigh(Sentences.of(row["text"])))[0] for row in TEST]
    assert [taught.manifest.labels[x.argmax()] for x in logits] == [x["label"] for x in TEST]
    assert taught.head.reach.tolist() == [30, 0]


@pytest.mark.parametrize("is_telling", [True, False])
def test_vectors_are_kept_only_if_they_help(data, is_telling):
    dataset = data("classify", [row | {"label": f"type {n % 2}"} for n, row in enumerate(TRAIN)])
    texts = [Sentences.of(each.text) for each in dataset.documents]
    vectors = [np.eye(2)[[n % 2]] * is_telling for n in range(len(texts))]
    given = [replace(text, passage_vectors=own) for text, own in zip(texts, vectors, strict=True)]
    manifest = teach(dataset, given, BASE).manifest
    assert (manifest.base == BASE, manifest.overall.f1 == 100) == (is_telling, is_telling)


@pytest.mark.parametrize("task", ["tag", "classify"])
def test_a_saved_model_opens_the_same_and_a_damaged_one_not_at_all(data, tmp_path, task):
    taught, folder = taught_on(data(task)), tmp_path / "model"
    folder.mkdir()
    taught.save(folder)
    np.testing.assert_array_equal(Taught.open(folder).head.weights, taught.head.weights)
    arrays, manifest = folder / "taught.safetensors", folder / "taught.json"
    arrays.write_bytes(arrays.read_bytes()[:-4])
    with pytest.raises(ModelError, match="does not go with"):
        Taught.open(folder)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 3}))
    with pytest.raises(ModelError, match="format 3"):
        Taught.open(folder)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (TRAIN[:1], "one document"),
        (TRAIN[::3], "has the label 'type 0'"),
        ([*TRAIN[:2], {"text": "...", "label": "type 0"}], "line 3: the text has no words"),
        ([{"text": "a", "label": str(n)} for n in range(201)], "201 labels"),
    ],
)
def test_what_cannot_be_taught_is_refused(data, rows, cause):
    with pytest.raises(InputError, match=cause):
        taught_on(data("classify", rows))


def test_sentences_do_not_depend_on_layout_and_have_a_bounded_length():
    text = "The fee is due. It is non-refundable. " + "and so on; " * 400
    plain, wrapped = Sentences.of(text), Sentences.of(text.replace(" is ", "\u00a0is\r\n  "))
    assert [x.tolist() for x in plain.terms] == [x.tolist() for x in wrapped.terms]
    assert plain.lengths.max() <= MAX_SENTENCE
    assert " ".join(text[start:end] for start, end in plain.spans) == text.strip()


def test_a_span_takes_in_the_neighbours_that_pass_as_far_as_it_has_room():
    sentences = Sentences.of("The buyer shall pay the fee within ten days of each order. " * 40)
    scores = np.full(40, 0.1)
    scores[[3, 4, 5, 9]] = 0.6, 0.9, 0.5, 0.3
    ends = sentences.spans.tolist()
    assert list(best_spans(sentences, scores, 0.2, None)) == [
        (ends[3][0], ends[5][1], 0.9),
        (*ends[9], 0.3),
    ]
    [(start, end, _)] = best_spans(sentences, np.ones(40), 0, 1)
    assert MAX_SPAN - 60 < end - start <= MAX_SPAN


def test_a_right_span_covers_half_the_shorter_and_is_not_far_longer():
    spans = np.array([[150, 400], [151, 400], [120, 130], [0, 1600], [0, 1601]])
    assert right_spans(spans, [Annotation(100, 200, "a")]).tolist() == [1, 0, 1, 1, 0]


def test_wordings_find_their_clause_and_counterexamples_count_against():
    text = BOTH["text"] + "\n\nPrices do not include freight or insurance."
    sentences = Sentences.of(text)
    [wording, _] = CLAUSES["Insurance"]
    examples = ["A party must carry insurance cover.", wording.format(b="Seller")]
    wordings = [Wording(None, examples), Wording(None, examples, ["Prices exclude insurance."])]
    alone, countered = map(whole(Matching.of(sentences, wordings)).log_odds, (0, 1))
    start, end = sentences.spans[alone.argmax()]
    assert {"start": start, "end": end, "label": "Insurance"} in BOTH["spans"]
    assert countered[-1] < alone[-1] < 0
