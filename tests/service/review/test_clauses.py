"""What the built-in fields quote, and what they judge it with."""

import pytest

from unabridged import Reader
from unabridged.review.cells import Cutter
from unabridged_client.schema.fields import Field, load_fields
from unabridged_client.schema.qa import Answer

FIELDS = load_fields("contracts")
DUTY = "The Carrier shall maintain liability insurance at all times."
OTHER = "Fuel is charged at cost. Deliveries are made by road."
STAMP = "\n\n7\n\nSource: TARN, INC., 8-K, 3/13/2020\n\n\n"


def cell_of(name, text):
    return Reader().review([text], {name: FIELDS[name]}).rows[0].cells[name]


@pytest.mark.parametrize(
    ("before", "section"),
    [
        ("7. Insurance\n\n", "7 Insurance"),
        ("7.2 Insurance Policies. ", "7.2 Insurance Policies"),
        ("See the annex\n\nINSURANCE\n", "INSURANCE"),
        (f"7. Insurance{STAMP}", "7 Insurance"),
    ],
)
def test_a_quote_has_no_heading_furniture_or_footnote_mark(before, section):
    cell = cell_of("insurance", f"{OTHER}\n\n{before}{DUTY}[2] {OTHER}")
    assert (cell.status, cell.quote, cell.section) == ("found", DUTY, section)


def test_a_clause_that_crosses_a_page_has_no_furniture_in_its_value():
    text = f"{OTHER} {DUTY.replace(' liability', f'{STAMP}liability')} {OTHER}"
    cell = cell_of("insurance", text)
    assert (cell.value, cell.quote) == (DUTY, text[cell.start : cell.end])


def test_a_running_line_gives_no_value():
    text = f"It is made on the day{STAMP}of its signing."
    start = text.index("3/13")
    answer = Answer(
        text="3/13/2020", start=start, end=start + 9, page=None, score=0.99, status="found"
    )
    cell = Cutter(text).of_answers(Field(question="When?", type="date"), [answer])
    assert (cell.status, cell.value) == ("unsure", None)


@pytest.mark.parametrize("markers", [("(a)", "(b)", "(c)"), ("1.", "2.", "3."), "•••"])
def test_an_item_is_judged_with_the_words_that_introduce_it(markers):
    def status(introduction):
        items = "By post.", "On Mondays only.", "At any time, for any reason."
        listed = "\n".join(map(" ".join, zip(markers, items, strict=True)))
        cell = cell_of("termination_for_convenience", f"{OTHER}\n\n{introduction}\n{listed}")
        return cell.status, items[2] in (cell.quote or "")

    assert status("Either party may terminate this Agreement:") == ("found", True)
    assert status("Either party may change its address:")[0] != "found"
