"""Cells are found by their headings, from the text alone."""

import random

import pytest

from unabridged_model.search.cells import CellIndex, match

INCOME = """Orrel Freight plc

Results of the year (in thousands, except per share data)

\tYears ended December 31,\tYears ended December 31,\t
\t2031\t2030\tChange
Revenue:\t\t\t
Road\t$4,100\t$3,900\t5%
Rail\t900\t\t
Total revenue\t5,000\t3,900\t28%
Costs:\t\t\t
Road\t(2,700)\t(2,650)\t2%
Impairment (1)\t\t75\t
\t(2,700)\t(2,725)\t(1)%
Net income per share\t$1.15\t$0.59\t95%

The directors expect growth.
"""
MARKDOWN = """Prices

| Plan | Seats | Monthly fee |
|------|------:|-------------|
| Basic | 5 | €12 |
| Premium | 50 | €48 |
"""
RECORDS = 'Order,Customer,City,Total\r\n10451,"Tarn, Ltd",Oslo,310\r\n10452,Velmar,Bonn,"1,420"\r\n'
COSTS = "Line item,2031,2030\nFuel,5,6\nRent,7,8\n"
PAGED = "(in thousands)\n\n\t2031\t2030\nCosts:\t\t\nFuel\t5\t6\n\n\f\nRent\t7\t8\n"
QUARTERS = "\tQ1 2031\tQ2 2031\tH1 2031\nRent\t4\t8\t12\n"


def best(text, question):
    found = match({"": CellIndex(text)}, question)
    return found[0].cell if found else None


@pytest.mark.parametrize(
    ("text", "question", "value", "row", "scale"),
    [
        (INCOME, "What was total revenue in 2031?", "5,000", "Revenue: Total revenue", True),
        (
            INCOME,
            "Say Orrel's total revenue in FY30",
            "3,900",
            "Revenue: Total revenue",
            True,
        ),
        (INCOME, "What was the revenue from road in 2030?", "$3,900", "Revenue: Road", True),
        (INCOME, "What were the road costs in 2030?", "(2,650)", "Costs: Road", True),
        (INCOME, "What was the impairment in 2030?", "75", "Costs: Impairment (1)", True),
        (INCOME, "What were the total costs in 2030?", "(2,725)", "Costs", True),
        (INCOME, "Net income per share, 2031", "$1.15", "Net income per share", False),
        (INCOME, "Percentage growth of total revenue from 2030 to 2031", "28%", None, False),
        (MARKDOWN, "What is the monthly fee of the Premium plan?", "€48", "Premium", False),
        (MARKDOWN, "How many seats does Basic have?", "5", "Basic", False),
        (RECORDS, "What is the total of order 10452?", "1,420", "10452", False),
        (RECORDS, "Which city is Tarn in?", "Oslo", "10451", False),
        (RECORDS.replace(",", ";"), "Who is the customer of order 10452?", "Velmar", None, False),
        ("Item | 2031 | 2030\n-|-:|-:\nRent | 7 | 8\n", "Rent in 2030?", "8", "Rent", False),
        ("| | 2031 |\n|--|--|\n| **Rent** | **7** |\n", "Rent in 2031?", "7", "Rent", False),
        ("Costs (in thousands)\n\n" + COSTS, "Rent in 2030?", "8", "Rent", True),
        ("Costs (in thousands),,\n,,\n" + COSTS, "Rent in 2030?", "8", "Rent", True),
        (COSTS.replace("Rent", "\nRent"), "Rent in 2030?", "8", "Rent", False),
        (COSTS.replace(",", ", "), "Rent in 2030?", "8", "Rent", False),
        (PAGED, "Rent in 2030?", "8", "Costs: Rent", True),
        (PAGED.replace("\f\n", "\f\n\t2031\t2030\n"), "Rent in 2030?", "8", "Costs: Rent", True),
        (PAGED + "Fees\t\t\nFee\tSum\t\nLate\t5\t\n", "The sum of the late fee?", "5", None, False),
        (PAGED + "Staff\t2010\t1990\n\t2020\t1999\nTax\t1\t2\n", "Tax in 2030?", "2", None, True),
        ("\t2031\t2030\nStaff\t2010\t1990\n", "Staff in 2030?", "1990", "Staff", False),
        (QUARTERS, "Rent in the second quarter of 2031?", "8", "Rent", False),
        ("Rent\t$900\nDeposit\t$2,700\n", "What is the deposit?", "$2,700", "Deposit", False),
        ("2031\t2030\nRent\t7\t8\nFees\t1\t2\n", "What was rent in 2030?", "8", "Rent", False),
    ],
)
def test_a_cell_is_found_by_its_headings(text, question, value, row, scale):
    cell = best(text, question)
    assert text[cell.value.start : cell.end] == cell.value.text == value
    assert cell.row_name == (row or cell.row_name)
    assert cell.scale == ("in thousands" if scale else None)


def test_the_scale_of_the_table_above_is_in_doubt_under_another_header():
    cell = best(PAGED + "Segment\t2029\t2028\nTax\t1\t2\n", "Tax in 2028?")
    assert (cell.value.text, cell.scale) == ("2", "perhaps in thousands")


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (INCOME, "What was total revenue in 2029?"),
        (INCOME, "What was the impairment in 2031?"),  # its cell is empty
        (INCOME, "What was the revenue from rail in 2030?"),
        (INCOME, "Why did total revenue rise in 2031?"),
        ("We pay the fee \t in May, and\nfee \t notes are sent.\n", "What is the fee?"),
        (INCOME, "Who are the directors?"),
        ("\t2031\t2030\nFees\t1\t2\nRent\t3\t4\nImpairment\t75\n", "Impairment in 2031?"),
        ("2031\t2030\nFees\t1\t2\nImpairment\t75\nRent\t3\n", "Impairment in 2030?"),
        (QUARTERS, "Rent in Q4 2031?"),
        ("\tMarch 31, 2031\tJune 30, 2031\nCash\t5\t4\n", "Cash at December 31, 2031?"),
        ("\tFee\tSeats\nTier 1\t$5\t3\nTier 2\t$9\t4\n", "What is the fee for Tier 3?"),
        ("\t2031\nNon-current\t5\nOther\t4\n", "What was current in 2031?"),
        ("Contents\nTerm\t3\nRent\t4\nDeposit\t5\n", "What is the rent?"),
        ("Company: Tarn\tPhone: 555\nAddress: Oslo\tFax: none\n", "What is the address?"),
        ("Hello,Ann\nthe rent is 900, the deposit 2700\nthe term, a year\n", "What is the term?"),
        ("The fee is $1,000\nThe deposit is $2,000\n", "What is the deposit?"),
    ],
)
def test_no_cell_is_offered_where_none_has_the_headings(text, question):
    assert best(text, question) is None


def test_the_context_is_the_table_from_its_scale_down_to_the_row():
    cell = best(INCOME, "What was total revenue in 2031?")
    context, start = cell.context(3000)
    assert INCOME[start : start + len(context)] == context
    assert context.startswith("Results of the year (in thousands")
    assert context.endswith("Total revenue\t5,000\t3,900\t28%")


def test_a_row_far_below_its_headings_is_found_and_its_context_still_has_them():
    rows = "".join(f"Depot {n}\t{n * 3}\t{n * 7}\n" for n in range(1000, 4000))
    text = f"Tonnes\n\f(in millions)\t2030\t2031\n{rows}"
    cell = best(text, "What was depot 3777 in 2031?")
    context, start = cell.context(3000)
    assert context == "(in millions)\t2030\t2031\n…\nDepot 3777\t11331\t26439"
    assert context[cell.value.start - start : cell.end - start] == "26439"
    assert (cell.value.page, cell.scale) == (2, "in millions")


@pytest.mark.parametrize("seed", range(20))
def test_every_cell_of_a_random_table_is_found(seed):
    chance = random.Random(seed)
    labels = chance.sample(["Rent", "Fuel", "Wages", "Net sales", "Other income", "Tax"], 4)
    years = [str(year) for year in chance.sample(range(2025, 2035), chance.randint(1, 4))]
    forms = ["{}", "${}", "({})", "{}.5", ""]
    cells = {
        (x, y): chance.choice(forms).format(chance.randint(1, 999)) for x in labels for y in years
    }
    lines = [["", *years], *([x, *(cells[x, y] for y in years)] for x in labels)]
    end = chance.choice(["\n", "\r\n"])
    text = "Naïve 😀 prose. " * chance.randint(0, 3000) + end * 2
    text += end.join(map("\t".join, lines)) + chance.choice(["", end])
    index = CellIndex(text)
    for (label, year), value in cells.items():
        found = [x for x in match({"": index}, f"What was {label} in {year}?") if x.score > 0.7]
        assert [text[x.cell.value.start : x.cell.end] for x in found] == [value] * bool(value)


@pytest.mark.parametrize(
    ("label", "asked"), [("Cost of revenue", "revenue"), ("Current assets", "total assets")]
)
def test_a_qualified_label_is_a_poor_match_for_the_plain_one(label, asked):
    index = {"": CellIndex(f"\t2031\t2030\n{label}\t5\t6\nRent\t1\t2\n")}
    scores = [match(index, f"What was {x} in 2031?")[0].score for x in (asked, label)]
    assert scores[0] < 0.6 < 0.9 < scores[1]
