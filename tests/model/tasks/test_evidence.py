import numpy as np
import pytest

from unabridged_client.schema.classify import MAX_EVIDENCE
from unabridged_model.bundle.scores import PooledLogits
from unabridged_model.tasks.evidence import MAX_LEADERS, Excerpt, keep, weightiest


def fold(logits, weights, head):
    kept, votes = (), PooledLogits()
    for number, (row, weight) in enumerate(zip(logits, weights, strict=True)):
        votes = votes.add(row, weight)
        kept = keep(
            (*kept, Excerpt(number, 0, 1, "", PooledLogits().add(row, weight))), votes, head
        )
    return kept


@pytest.mark.parametrize("head", ["single_label", "multi_label"])
@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_what_is_kept_on_the_way_holds_the_weightiest_of_all(head, pooling):
    random = np.random.default_rng(0)
    logits, weights = random.normal(size=(200, 4)), random.integers(1, 9, 200).tolist()
    kept = fold(logits, weights, head)
    for label in range(4):
        lead = logits[:, label] - (logits.mean(axis=1) if head == "single_label" else 0)
        worth = lead * weights if pooling == "mean" else logits[:, label]
        expected = sorted(np.flatnonzero(lead > 0), key=lambda n: -worth[n])[:MAX_EVIDENCE]
        assert [each.start for each in weightiest(kept, label, head, pooling)] == expected


def test_a_passage_that_speaks_against_a_label_is_no_evidence_for_it():
    kept = fold(np.array([[9.0, 8.0], [1.0, 2.0]]), [1, 1], "single_label")
    assert [each.start for each in weightiest(kept, 1, "single_label", "mean")] == [1]


def test_very_many_labels_keep_a_bounded_number_of_passages():
    kept = fold(np.random.default_rng(0).normal(size=(250, 200)), [1] * 250, "single_label")
    assert MAX_EVIDENCE <= len(kept) <= 2 * MAX_LEADERS * MAX_EVIDENCE
