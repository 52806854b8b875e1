"""A review's cell from a table's cell."""

import pytest

from unabridged import Reader

TEXT = """Results (in thousands, except per share data)

\t2031\t2030
Revenue\t$4,100\t$3,900
Net income\t(412)\t1,265
Other gains\t—\t$(7)
Gross margin (%)\t41.5\t40.0
Earnings per share\t$(0.12)\t$0.37
Lease term (in years)\t4.5\t5.5
Number of shares\t3,400\t3,380
"""
CASES = [
    ("What was the revenue in 2031?", "amount", "$ 4,100,000"),
    ("What was the net income in 2031?", "amount", "$ -412,000"),
    ("What were the other gains in 2030?", "amount", "$ -7,000"),
    ("What were the other gains in 2031?", "amount", ""),
    ("What was the gross margin in 2031?", "amount", "41.5%"),
    ("What were the earnings per share in 2030?", "amount", "$ 0.37"),
    ("What was the number of shares in 2030?", "amount", "3,380,000"),
    ("What was the lease term in 2030?", "duration", "5.5 years"),
    ("What was the net income in 2030?", None, "1,265"),
]


@pytest.fixture(scope="module")
def cells(models):
    fields = {f"f{n}": {"question": x, "type": type} for n, (x, type, _) in enumerate(CASES)}
    reader = Reader({"qa": models["bert"].bundle.path}, precision="fp32")
    return list(reader.review({"a": TEXT}, fields).rows[0].cells.values())


def test_a_figure_takes_its_sign_its_scale_and_its_currency_from_the_table(cells):
    assert [cell.shown for cell in cells] == [shown for *_, shown in CASES]
    assert [cell.status for cell in cells] == ["found" if x else "unsure" for *_, x in CASES]


def test_its_quote_is_its_row_and_its_note_names_its_headings(cells):
    cell = cells[1]
    assert TEXT[cell.start : cell.end] == cell.quote == "Net income\t(412)\t1,265"
    assert cell.note == "In a table: Net income; 2031; in thousands."
