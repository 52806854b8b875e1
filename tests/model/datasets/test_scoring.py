import pytest

from unabridged_model.datasets.scoring import answer_f1, exact_match


@pytest.mark.parametrize(
    ("answer", "references", "expected"),
    [
        ("The fee: $5.", ["fee 5"], 1),
        ("ten ten days", ["ten working days"], 2 / 3),
        ("Acme", ["nobody", "Acme AG"], 2 / 3),
        ("三次。", ["三十次"], 0.8),
        ("“fee”", ["fee"], 0),
        ("", ["The", "Acme"], 0),
        ("", [], 1),
        ("Acme", [], 0),
        ("", ["Acme"], 0),
    ],
)
def test_f1_counts_shared_words(answer, references, expected):
    assert answer_f1(answer, references) == pytest.approx(expected)


def test_an_exact_match_overlooks_only_case_articles_and_punctuation():
    assert exact_match("The Fee!", ["late fee", "a fee"])
    assert not exact_match("fee late", ["late fee"])
    assert exact_match("", [])
    assert not exact_match("fee", [])
