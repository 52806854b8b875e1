import pytest

from unabridged.review.values.amounts import amounts
from unabridged.review.values.dates import dates
from unabridged.review.values.durations import durations
from unabridged.review.values.lists import items


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dated March 4, 2021, by", ["2021-03-04"]),
        ("on 4th\xa0March\n2021", ["2021-03-04"]),
        ("this 21st day of SEPT., 1999", ["1999-09-21"]),
        ("the twenty-first day of May, 2008", ["2008-05-21"]),
        ("July 11 , 2006", ["2006-07-11"]),
        ("2021-03-04", ["2021-03-04"]),
        ("13/04/2021 and 04/13/2021", ["2021-04-13"] * 2),
        ("04.04.2021", ["2021-04-04"]),
        ("4-Mar-21", ["2021-03-04"]),
        ("clause 4.2.10 may 2000 units", [None]),
        ("section 4.2.10", []),
    ],
)
def test_a_date_is_read_however_it_is_written(text, expected):
    assert [each.value for each in dates(text)] == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("03/04/2021", "may be 2021-03-04 or 2021-04-03"),
        ("3.4.2021", "may be 2021-03-04 or 2021-04-03"),
        ("this ___ day of June, 2010", "has no day"),
        ("February 30, 2021", "not in the calendar"),
    ],
)
def test_a_date_is_never_guessed(text, words):
    [found] = dates(text)
    assert found.value is None
    assert words in found.doubt


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("a fee of $1,250,000.50 a year", 1_250_000.5, "$"),
        ("US$ 2.5 million", 2_500_000, "USD"),
        ("1.234,56 €", 1234.56, "EUR"),
        ("CHF 1'000'000", 1_000_000, "CHF"),
        ("£5m", 5_000_000, "GBP"),
        ("$40 CAD", 40, "CAD"),
        ("Two Hundred and Fifty Thousand Dollars", 250_000, "$"),
        ("12.5% of sales", 12.5, "%"),
    ],
)
def test_an_amount_has_its_number_and_its_currency(text, amount, currency):
    assert [dict(x.value) for x in amounts(text)] == [{"amount": amount, "currency": currency}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("thirty (30) days' notice", "30 days"),
        ("a term of one year", "1 year"),
        ("ten (10) Business Days", "10 business days"),
        ("successive twelve-month periods", "12 months"),
        ("one hundred and eighty days", "180 days"),
        ("two and a half years", "2.5 years"),
    ],
)
def test_a_duration_has_its_count_and_its_unit(text, expected):
    assert [str(each.value) for each in durations(text)] == [expected]


def test_a_number_that_is_open_or_contradicts_itself_has_no_value():
    for [found] in (amounts("EUR 1.000"), durations("thirty (60) days")):
        assert found.value is None
        assert "more than one number" in found.doubt


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        (
            'made between Acme, Inc., a Delaware corporation of 1 Main Street, Dover ("Acme"), and '
            'Brot & Butter GmbH ("Seller").',
            "Acme, Inc.",
            ["Acme, Inc.", "Brot & Butter GmbH"],
        ),
        (
            "The deal between Acme Ltd and Brot GmbH covers rye and oats.",
            "rye and oats",
            ["rye", "oats"],
        ),
        (
            "It covers France, Spain and Italy.",
            "France, Spain and Italy",
            ["France", "Spain", "Italy"],
        ),
    ],
)
def test_a_list_has_its_items(text, answer, expected):
    start = text.index(answer)
    assert items(text, start, start + len(answer)).value == expected
