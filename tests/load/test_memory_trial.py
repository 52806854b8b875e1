"""The labels and the scoring of the trial that measures what memory is worth."""

import pytest

from loadtests.quality.memory import Result, compared
from loadtests.quality.sections import outlined, sections
from unabridged.evaluation.taught import ClausePrediction
from unabridged_client.schema.tag import TaggedSpan
from unabridged_model.datasets.dataset import Annotation

BODY = "The parties shall do as this says. " * 10 + "That is all."
TITLES = "Definitions", "Supply", "Fees", "Warranty; Indemnity", "Term", "Confidentiality"
ROMAN = "I", "II", "III", "IV", "V", "VI"


def contract(heading, body=BODY):
    return "".join(
        f"{heading.format(n=n, roman=roman, title=title)}{body}\n\n"
        for n, (roman, title) in enumerate(zip(ROMAN, TITLES, strict=True), 1)
    )


@pytest.mark.parametrize(
    "heading", ["{n}. {title}. ", "ARTICLE {roman}\n\n{title}\n", "  Section {n} - {title}: "]
)
def test_a_section_runs_from_its_title_to_the_next_heading(heading):
    text = contract(heading, body="") + contract(heading)  # after a table of contents
    found = sections(text)
    assert [each.label for each in found] == ["Definitions", "Payment", "Termination"]
    gap = heading.partition("{title}")[2]
    assert text[found[1].start : found[1].end] == f"Fees{gap}{BODY}"
    assert outlined(text).endswith(TITLES[-1])


def test_a_list_inside_a_section_does_not_end_it():
    text = contract("{n}. {title}. ").replace(
        "3. Fees. ", "3. Fees. They are:\n1. Rent.\n2. Heat.\n"
    )
    assert text[slice(*sections(text)[1][:2])] == f"Fees. They are:\n1. Rent.\n2. Heat.\n{BODY}"


def test_a_text_without_an_outline_has_no_sections():
    assert (sections(BODY), outlined(BODY)) == ([], "")


def result(*said):
    spans = [TaggedSpan(start=a, end=b, label=x, page=1, text="", score=0.9) for a, b, x in said]
    right = Annotation(0, 100, "A"), Annotation(200, 300, "B")
    known = {"reading": "", "document": "", "seconds": 0, "warnings": [], "expected": []}
    one = ClausePrediction(**known, windows_read=3, predicted=spans, right=right, unknown=())
    return Result.of([one, one], "AB")


def test_each_way_is_scored_and_set_against_memory():
    ways = {"memory": result((0, 100, "A")), "overlap": result((0, 50, "A"), (400, 450, "B"))}
    assert list(compared(ways))[1:] == [
        ("memory", 6, "66.7 ± 0.0", "", "66.7 ± 0.0", ""),
        ("overlap", 6, "33.3 ± 0.0", "+33.3 ± 0.0", "50.0 ± 0.0", "+16.7 ± 0.0"),
    ]
