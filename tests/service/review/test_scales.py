"""A cell's amount takes its scale and its currency from the table, or is in doubt."""

import pytest

from unabridged.review.values.figures import value_of_cell
from unabridged_client.schema.common import TableCell
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import Answer
from unabridged_model.search.cells import CellIndex

YEARS = "\n\n|2031|2030\n"
SHARES = "(in millions, except shares, which are in thousands)" + YEARS


def read(marked):
    """The cell that is marked with «."""
    text, start = marked.replace("«", "").replace("|", "\t"), marked.index("«")
    [cell] = CellIndex(text).within(start, start + 1)
    context, origin = cell.context(3000)
    span = {"text": cell.value.text, "start": start, "end": cell.end}
    own = TableCell(**span, row=cell.row_name, column=cell.column_name, scale=cell.scale)
    answer = Answer(
        **span, score=1, page=None, context=context, context_start=origin, table_cell=own
    )
    return value_of_cell(Field(question="How much?", type="amount"), answer)


@pytest.mark.parametrize(
    ("note", "times", "currency"),
    [
        ("(US$ in 000s)", 10**3, "USD"),
        ("(₹ crore)", 10**7, "INR"),
        ("kEUR", 10**3, "EUR"),
        ("Umsatz in TEUR", 10**3, "EUR"),
        ("MSEK", 10**6, "SEK"),
        ("USDm", 10**6, "USD"),
        ("$MM", 10**6, "$"),
        ("(x 1,000)", 10**3, None),
        ("(in trillions of yen)", 10**12, "JPY"),
        ("We are in millions of homes, thousands say.", 1, None),
    ],
)
def test_a_scale_is_read_however_it_is_written(note, times, currency):
    value = read(f"{note}{YEARS}Revenue|«250|200").value
    assert (value.amount, value.currency) == (250 * times, currency)


@pytest.mark.parametrize(
    ("marked", "amount", "currency"),
    [
        (SHARES + "Revenue|«$250|$200", 250_000_000, "$"),
        (SHARES + "Diluted EPS|«$2.10|$2.00", 2.1, "$"),
        (SHARES + "6.5% notes|«$500|$500", 500_000_000, "$"),
        (SHARES + "Rent|1|2\nCosts|«2010|1990", 2_010_000_000, None),
        (YEARS + "Fees|1|2\n(in millions)||\nTotal|4|5\nCash|«6|7", 6_000_000, None),
        ("|June 2031 $'000|June 2030 $'000\nRent|«12|9", 12_000, "$"),
        ("(in thousands)\n\n|Current|30 days past due\nDebts|7|«12", 12_000, None),
        ("Item|Unit|2031\nRevenue|$m|250\nCapex|$k|«12", 12_000, "$"),
        ("Item|Amount|Currency\nRent|250|GBP\nFuel|«300|USD", 300, "USD"),
        ("Item|Price|Seats\nBasic|$5|3\nPlus|$9|«10", 10, None),
        ("Item|Cost|Tax\nRent|$5|$1\nStock||\nPart|Left|Sold\nBolts|«40|7", 40, None),
        ("Costs in EUR||\n|2031|2030\nRent|5|4\nOhio||\n|2031|2030\nFuel|«40|7", 40, None),
        ("EUR||\n|2031|2030\nRent|5|4\nOhio (USD)||\n|2031|2030\nFuel|«40|7", 40, "USD"),
        ("Cost|2031|2030\nRent|$5|$4\nStock|2031|2030\nBolts|«40|7", 40, None),
        ("$m|2031|2030\nRent|5|4\nStock||\nPart|Left|Sold\nBolts|«40|7", 40, None),
        ("|2031|2030\nRent|$5|$4\nOffices:||\nFuel|«40|7", 40, "$"),
    ],
)
def test_a_cell_has_its_own_scale_and_currency(marked, amount, currency):
    value = read(marked).value
    assert (value.amount, value.currency) == (amount, currency)


@pytest.mark.parametrize(
    "marked",
    [
        SHARES + "Diluted shares|«15,000|14,000",
        SHARES + "Employees|«412|398",
        SHARES + "Per share:||\nBasic|$9.10|$8.20\nRevenue|«$250|$200",
        YEARS + "Tax|1|2\nShares (in millions):||\nFor earnings per share|«1,305.7|1,300.5",
        "(in millions)" + YEARS + "Rent|5|4\nOhio||\n|2031|2030\nFuel|«40|7",
        "(in hundreds)" + YEARS + "Revenue|«250|200",
        "It resulted in millions more." + YEARS + "Revenue|«250|200",
        "(in thousands)\n" + "It is unaudited. " * 30 + YEARS + "Revenue|«250|200",
        YEARS + "Revenue|«250|200\n\nAll amounts are in thousands.",
    ],
)
def test_a_scale_that_may_not_hold_gives_no_value(marked):
    found = read(marked)
    assert found.value is None
    assert "may come under the words" in found.doubt
