"""A value is right, or its cell is unsure. It is never another."""

import json
import random
import re
from datetime import date, timedelta
from fractions import Fraction
from pathlib import Path

import pytest

from unabridged.review.cells import Cutter
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import Answer

HERE = Path(__file__).parent
CASES = json.loads((HERE / "hard_values.json").read_text("utf-8"))  # model-labelled
VARIATIONS = re.split(r"(?m)^\[(\w+)\]$", (HERE / "value_variations.txt").read_text("utf-8"))
SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen".split()  # noqa: SIM905
SMALL += ["fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def cell_of(kind, text, start, end, question="What is it?"):
    """If a model gave this answer, and was sure of it."""
    answer = Answer(
        text=text[start:end], start=start, end=end, page=None, score=0.98, status="found"
    )
    cell = Cutter(text).of_answers(Field(question=question, type=kind), [answer])
    assert cell.status == "found" or cell.note
    return cell


def value_of(kind, text, words, question="What is it?"):
    """None if the cell is unsure."""
    cell = cell_of(kind, text, start := text.rindex(words), start + len(words), question)
    return cell.model_dump(mode="json")["value"] if cell.status == "found" else None


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_a_case_from_a_bug_report(case):
    words = case["text"].rpartition(". ")[2].removeprefix("The Territory is ")
    words = words.removesuffix(" a year.") if case["type"] == "amount" else words
    assert value_of(case["type"], case["text"], words, case["question"]) == case["value"]


@pytest.mark.parametrize("kind", VARIATIONS[1::2])
def test_a_variation_has_its_value_whichever_of_its_words_is_the_answer(kind):
    faults = []
    for line in VARIATIONS[VARIATIONS.index(kind) + 1].strip().splitlines():
        marked, _, right = line.partition(" => ")
        start, end, text = marked.index("«"), marked.index("»") - 1, re.sub("[«»]", "", marked)
        words = [x.span() for x in re.compile(r"\S+").finditer(text, start, end)]
        cells = [cell_of(kind, text, *span) for span in [(start, end), *words]]
        if cells[0].status != "found" and not right.startswith("?"):
            faults.append((text, cells[0].note))
        wrong = {x.shown for x in cells if x.status == "found"} - {right.lstrip("? ")}
        faults += [(text, each) for each in wrong]
    assert faults == []


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("from 1 May 2031 to 30 April 2032", "2031-05-01", "2032-04-30"),
        ("May 1-3, 2031", "2031-05-01", "2031-05-03"),
        ("from 30 April until 2 May 2031", "2031-04-30", "2031-05-02"),
        ("for two years from 1 May 2031", "2031-05-01", None),
        ("and expires on the first anniversary of 1 May 2031", None, "2032-05-01"),
    ],
)
def test_a_period_gives_the_day_that_the_question_asks_for(words, start, end):
    questions = "When does it begin?", "When does it end?"
    assert [value_of("date", f"It runs {words}.", words, x) for x in questions] == [start, end]


@pytest.mark.parametrize(
    ("text", "words", "amount"),
    [
        ("For $1 and other valuable consideration, Ash assigns the mark.", "$1", None),
        (
            "In consideration of Ten Dollars ($10.00) in hand paid, and other good and valuable"
            " consideration, Ash sells the stock.",
            "Ten Dollars",
            None,
        ),
        (
            "In consideration of the sum of $10.00 paid by each to the other, and the promises"
            " below, the sufficiency of which is acknowledged, Ash and Elm agree.",
            "$10.00",
            None,
        ),
        ("In consideration of $10 a seat, Ash shall give support.", "$10", 10),
        ("The fee is $10. Other valuable consideration is due on closing.", "$10", 10),
        ("Elm pays $25,000 and other good and valuable consideration.", "$25,000", 25000),
    ],
)
def test_a_token_sum_is_no_price(text, words, amount):
    assert value_of("amount", text, words) == (amount and {"amount": amount, "currency": "$"})


def spelt(n):
    if n >= 1000:
        return f"{spelt(n // 1000)} thousand" + f" {spelt(n % 1000)}" * bool(n % 1000)
    if n >= 100:
        return f"{SMALL[n // 100]} hundred" + f" and {spelt(n % 100)}" * bool(n % 100)
    return SMALL[n] if n < 20 else TENS[n // 10 - 2] + f"-{SMALL[n % 10]}" * bool(n % 10)


def amounts(rng):
    """Each way of writing, with what it means: None if that is no single amount."""
    n, m, d = rng.randint(2, 999), rng.randint(1000, 9999), rng.randint(1, 9)
    point = n + Fraction(d, 10)
    money = {
        f"${m:,}.{d}5": m + Fraction(10 * d + 5, 100),
        f"${n}.{d}B": point * 10**9,
        f"${n}.{d} Million": point * 10**6,
        f"${n}-million": n * 10**6,
        f"${n}K": n * 1000,
        f"${n} thousand million": n * 10**9,
        f"${m:,} crore": m * 10**7,
        f"${n} grand": n * 1000,
        f"${n} Mrd.": n * 10**9,
        f"${n}T": n * 10**12,
        f"${n}e{d}": n * 10**d,
        f"{spelt(n)} point {SMALL[d]} million dollars": point * 10**6,
        f"{spelt(m).title()} Dollars (${m:,})": m,
        f"{spelt(m)} (${m:,}) dollars": m,
        f"{spelt(m)} dollars (${m + d:,})": None,
        f"{spelt(n)} ({n + d}) dollars": None,
        f"{spelt(m)} and {d}0/100 dollars": m + Fraction(d, 10),
        f"{spelt(n)} dollars and {spelt(d)} cents": n + Fraction(d, 100),
        "half a million dollars": 500_000,
        "a quarter million dollars": 250_000,
        f"(${m:,})": -m,
        f"$({n}.{d}) million": -point * 10**6,
        f"-${n}": -n,
        f"$−{n}": -n,
        f"minus ${n}": -n,
        f"negative ${n}": -n,
        f"${n}–{m}": None,
        f"${n} to ${m:,}": None,
        f"between ${n} and ${m:,}": None,
        f"{n} or {m} dollars": None,
        f"${n} million - ${m} million": None,
        f"twice ${n}": 2 * n,
        f"{spelt(d + 1)} times ${n}": (d + 1) * n,
        f"one half of ${2 * n}": n,
        f"${n} x {d + 1}": n * (d + 1),
        f"${n} plus interest": None,
        f"Z${n}": None,
        f"{n} Jamaican dollars": None,
    }
    shares = {
        f"{n}.{d}%": point,
        f"{spelt(n)} percent ({n}%)": n,
        f"{spelt(n)} ({n}) per cent": n,
        f"{spelt(d)} and one-half percent ({d}.5%)": d + Fraction(1, 2),
        f"{d} 3/4%": d + Fraction(3, 4),
        f"{d}-1/4%": d + Fraction(1, 4),
        f"{d}½%": d + Fraction(1, 2),
        "three-quarters of one percent": Fraction(3, 4),
        "1/4 of 1%": Fraction(1, 4),
        "one-sixteenth of one percent": Fraction(1, 16),
        f".{d}%": Fraction(d, 10),
        f"({n})%": -n,
        f"{d}-{n + 9}%": None,
        f"{d}% above the base rate": None,
        f"SOFR + {d}%": None,
    }
    for forms, currency in ((money, "$"), (shares, "%")):
        for words, amount in forms.items():
            yield words, amount and {"amount": float(amount), "currency": currency}


def durations(rng):
    n, d = rng.randint(10, 400), rng.randint(2, 9)
    forms = {
        f"{spelt(n)} ({n}) days": (n, "day"),
        f"{n} ({spelt(n)}) calendar days": (n, "day"),
        f"{spelt(n)} ({n + d}) days": None,
        f"{n} working days": (n, "business day"),
        f"{n} days (business days)": (n, "business day"),
        f"{spelt(d)} and a half years": (d + 0.5, "year"),
        f"{spelt(d)} years and a half": (d + 0.5, "year"),
        f"{d}½ years": (d + 0.5, "year"),
        f"{spelt(d)} point five months": (d + 0.5, "month"),
        f"{d} years and {d} months": (13 * d, "month"),
        f"{d} years ({12 * d} months)": (d, "year"),
        f"{d} years ({12 * d + 1} months)": None,
        "half a year": (0.5, "year"),
        "a quarter of a year": (0.25, "year"),
        "a year and a day": None,
        f"{d} weeks, {d} days": None,
        f"{d} to {n} weeks": None,
        f"{spelt(d)} or {spelt(n)} months": None,
        f"{spelt(d)} ({d}) to {spelt(n)} ({n}) days": None,
        f"between {d} and {n} days": None,
        f"{d}/{n} days": None,
        f"{d} years less one day": None,
        f"{d} x {n} months": (d * n, "month"),
        f"{spelt(d)} dozen days": (12 * d, "day"),
    }
    return ((words, x and {"count": x[0], "unit": x[1]}) for words, x in forms.items())


def dates(rng):
    day, n = (
        date(rng.randint(2001, 2060), rng.randint(1, 12), rng.randint(2, 27)),
        rng.randint(2, 90),
    )
    own = f"{day.day} {day:%B %Y}"
    forms = {
        own: day,
        f"{day:%A}, {own}": day,
        f"{day + timedelta(1):%A}, {own}": None,
        f"{day:%b}. {day.day}, {spelt(day.year)}": day,
        f"the {day.day}th day of {day:%B} in the year {day.year}": day,
        f"{day:%d/%m/%Y}": day,
        f"{day:%m/%d/%Y}": day,
        f"{spelt(n)} ({n}) days after {own}": day + timedelta(n),
        f"{n} weeks prior to {day}": day - timedelta(7 * n),
        f"the day after {own}": day + timedelta(1),
        f"the second anniversary of {own}": day.replace(year=day.year + 2),
        f"{n} days after the first anniversary of {own}": day.replace(year=day.year + 1)
        + timedelta(n),
        f"the fifth anniversary of the Start Date, {own}": day.replace(year=day.year + 5),
        f"{n} business days after {own}": None,
        f"{n} days from {own}": day + timedelta(n),
        f"the first Monday following {own}": None,
        f"the later of {own} and delivery": None,
        f"{own} or such later day as is agreed": None,
        f"{own} plus {n} days": day + timedelta(n),
        f"{day.day - 1}-{own}": None,
        f"{day.day - 1} or {own}": None,
        f"{day:%B} {day.day - 1}–{day.day}, {day.year}": None,
        f"1 January to {own}": None,
    }
    return ((words, x and x.isoformat()) for words, x in forms.items())


@pytest.mark.parametrize(
    ("kind", "forms"), [("amount", amounts), ("duration", durations), ("date", dates)]
)
def test_any_way_of_writing_gives_the_right_value_or_none(kind, forms):
    """The model's answer may be all of the expression, or any one word of it."""
    rng, wrong, whole = random.Random(0), [], []
    for words, right in (form for _ in range(12) for form in forms(rng)):
        words = words.replace(" ", rng.choice([" ", " ", "\xa0", "\n"]), 1)
        text = rng.choice(["It is {}.", "It was {}, as agreed.", "It shall be {} in all."]).format(
            words
        )
        for answer in (words, *words.split()):
            if (value := value_of(kind, text, answer)) not in (right, None):
                wrong.append((text, answer, value))
        whole += [value_of(kind, text, words) == right] * bool(right)
    assert wrong == []
    assert sum(whole) > len(whole) / 2, "unsure is no way out"


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("(In millions, except per share data)\n\nItem\t2031\nRevenue\t$8.4\n", 8_400_000),
        ("(In millions, except per share data)\n\nItem\t2031\nEarnings per share\t$8.4\n", None),
        ("Sales ($000)\nThey were $8.4.", 8400),
        ("(in thousands)\n\nA table.\n\nA ticket costs $8.4.", None),
        ("(in thousands)\n\fA ticket costs $8.4.", 8.4),
        ("It is sold in thousands of shops for $8.4.", 8.4),
    ],
)
def test_a_heading_scales_only_what_is_clearly_under_it(text, amount):
    assert value_of("amount", text, "$8.4") == (amount and {"amount": amount, "currency": "$"})
