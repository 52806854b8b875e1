"""Where the slices fall changes no result."""

import random
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tests.agreements import TEST, TRAIN, write
from tests.texts import prose
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching import sentences as cutting
from unabridged_model.teaching.sentences import Sentences, whole
from unabridged_model.teaching.teach import teach
from unabridged_model.teaching.wordings import Matching, Wording
from unabridged_model.text import folding
from unabridged_model.text.outline import Outline
from unabridged_model.text.sentences import sentence_ends

PIECES = ["The fee is due. ", "See Sec. 4.2. ", "b. The buyer ", "pays, ", "1. ", "…”) ", "\n\n"]
PIECES += ["买方付款。", "non-\xad\nstop ", "\u200b ", " " * 300, "x" * 900, "and so on; " * 150]


def test_sentences_are_those_of_the_whole_text(monkeypatch):
    monkeypatch.setattr(cutting, "STRETCH", 100)
    monkeypatch.setattr(folding, "_STRETCH", 101)
    for seed in range(6):
        weights = [30] * 10 + [1] * 3
        text = " " * 250 * (seed % 2) + "".join(random.Random(seed).choices(PIECES, weights, k=400))
        folded, found = folding.Folded.of(text), Sentences.of(text)
        titles = folded.locate(np.array([x for x, _ in Outline.of(text).headings], int)).tolist()
        borders = pairwise(sorted({0, *titles, *sentence_ends(folded.text), len(folded.text)}))
        pieces = [piece for each in borders for piece in cutting._pieces(folded.text, *each)]
        assert found.spans.tolist() == folded.unfold(np.array(pieces)).tolist()
        terms = [cutting.terms_of(folded.text[start:end]).tolist() for start, end in pieces]
        assert [each.tolist() for each in found.terms] == terms
    assert len(Sentences.of(" " * 999)) == 0


@pytest.mark.parametrize("kind", ["wordings", "tag", "classify"])
def test_scores_are_those_of_one_slice(kind, monkeypatch, tmp_path):
    plain, chance = Sentences.of("\n\n".join(x["text"] for x in TEST)), np.random.default_rng(0)
    vectors = chance.normal(size=(len(plain) // 4 + 1, 3)).astype(np.float32)
    sentences = replace(plain, passages=np.arange(len(plain)) // 4, passage_vectors=vectors)
    if kind != "wordings":
        dataset = load_dataset(write(tmp_path / "data.jsonl", TRAIN[:6]), kind)
        head = teach(dataset, [Sentences.of(each.text) for each in dataset.documents]).head
        head = replace(head, directions=chance.normal(size=(3, len(head.bias))))

    def scores():
        if kind == "wordings":
            wording = Wording("The seller must carry insurance.", [], ["No audit."], vectors[0])
            return whole(Matching.of(sentences, [wording])).log_odds(0)
        if kind == "tag":
            return whole(replace(head, mix=np.ones(8)).log_odds(sentences))
        return np.vstack(whole(head.weigh(sentences)))

    expected = scores()
    monkeypatch.setattr(cutting, "SLICE", 5)
    assert len(sentences) > 50
    np.testing.assert_allclose(scores(), expected, atol=1e-5)


def test_memory_is_a_few_times_the_text(monkeypatch):
    monkeypatch.setattr(cutting, "STRETCH", 4096)
    monkeypatch.setattr(cutting, "SLICE", 64)
    text, wordings = prose(2000) * 20, [Wording(None, ["Who must insure?"])]
    whole(Matching.of(Sentences.of(text[:20_000]), wordings))  # imports, and caches of words
    tracemalloc.start()
    whole(Matching.of(Sentences.of(text), wordings)).log_odds(0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(text)
