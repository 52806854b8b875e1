"""Which texts match a query, and which first."""

import json
import math
import random
import zlib
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings

from tests.texts import awkward_texts
from unabridged_model.search.fusion import PassageTable, rank
from unabridged_model.search.words import (
    find_terms,
    has_word_of,
    matching_words,
    search_terms,
    terms_of,
    weights_of,
)
from unabridged_model.teaching.stems import stems_of
from unabridged_model.text.passages import split

HARD = json.loads(Path(__file__).with_name("hard_searches.json").read_text())


def order(query, texts):
    tables = {f"{n}": PassageTable(list(split([text]))) for n, text in enumerate(texts)}
    return [int(hit.document) for hit in rank(tables, query, None, 9)]


def matches(query, text):
    return has_word_of(query, set(search_terms(text).tolist()))


@pytest.mark.parametrize("case", HARD, ids=lambda case: case["kind"])
def test_a_hard_search(case):
    assert order(case["query"], case["documents"])[0] == case["first"]


@pytest.mark.parametrize(
    ("alike", "others"),
    [
        ("12.4|§12.4|12.4.|(12.4)|12-4", "4.12|124|12 or 4|1.24|12.41"),
        ("12.4|12.4(a)", "12.40|12.4.1"),
        ("8.10", "8.1|810"),
        ("0.75|.75%|$.75", "75|7.5"),
        ("8.1", "8.10|8.1.1|8.11"),
        ("12.4.1|12-4-1", "12.4|1.4.12|12.41|12.4.10"),
        ("12.4(b)|12.4 (b)|12.4b|12.4.B", "12.4(a)|4.12(b)|12.4"),
        ("401(k)|401k|401-K", "401(a)|410k"),
        ("25000|25,000|25.000|25 000|25\u202f000|25'000|$25,000.00|25.000,00", "52,000|25|250,000"),
        ("25000|USD25,000|２５，０００|٢٥٠٠٠", "2,500|25,000.50|125,000"),
        ("12,500|12 500|12500", "500 or 12|12.5"),
        ("1234567.89|1,234,567.89|1.234.567,89|1 234 567,89|12,34,567.89", "1,234,567|567.89"),
        ("8,40|8.40|€8,40|8.4", "8 or 40|18,40|840|8.04"),
        ("0.125|0,125", "125|1.25"),
        ("PO4482|PO-4482|PO 4482|po_4482|PO/4482|P.O.4482|PO\u20114482", "PO4428|SO-4482|4482 PO"),
        ("INV-2024-001|INV/2024/001|INV2024001|INV 2024 001", "INV-2024-002|INV-001-2024"),
        ("AB-12-34|AB1234|ab.12.34", "AB-34-12|AB-12"),
        ("555-123-4567|(555) 123-4567|555.123.4567|555 123 4567|5551234567", "555-123-7654"),
        ("DE89 3704 0044 0532|DE89370400440532", "DE89 3704 0044 0533"),
        ("05.01.2024|05/01/2024", "01.05.2024|05.01.2023"),
        ("हिन्दी", "हिन|भाषा"),
        ("CO2|CO₂", "CO3"),
        ("employee|Employees|employee’s|employee¹", "employer|employment"),
        ("contraction|contractions", "contract|contractor"),
        ("contract|contracts", "contraction|contractor"),
        ("universe", "university|universal"),
        ("non-compete|noncompete", "competitor"),
    ],
)
def test_any_spelling_in_a_long_text_beats_lookalikes_in_short_ones(alike, others):
    short = [f"We saw {each} here." for each in others.split("|")]
    for query, written in product(alike.split("|"), repeat=2):
        long = f"They all saw {written} there, when much else was going on."
        assert order(query, [*short, long])[0] == len(short), (query, written)


def test_an_amount_matches_however_it_is_grouped_and_no_other_does():
    def written(cents):
        group, point = chance.choice([",.", ".,", " ,", "'.", "\u00a0.", ("", "."), ("", ",")])
        units = f"{cents // 100:,}".replace(",", group)
        return units + f"{point}{cents % 100:02}" * (cents % 100 > 0 or chance.random() < 0.5)

    chance = random.Random(0)
    for _ in range(500):
        cents = chance.randrange(1, 10 ** chance.randint(1, 9)) * chance.choice([1, 100])
        query = written(cents)
        assert matches(query, f"It is ${written(cents)}."), query
        assert not matches(query, f"It is ${written(cents * 10)}."), query


@pytest.mark.parametrize(
    ("query", "text", "is_match"),
    [
        ("terminated", "Termination", True),
        ("CAFÉS ﬁnal", "cafe\u0301", True),
        ("parties", "party", True),
        ("договора", "Договоров", True),
        ("30-day", "30 days", True),
        ("4482", "PO-4482", True),
        ("2021", "2020-2021", True),
        ("456", "Sales\t123\t456", True),
        ("12.4", "12.4.1", True),
        ("third-party", "a third of it", True),
        ("北京", "我们在北京读书", True),
        ("to be", "or not to be", True),
        ("employee", "employer", False),
        ("PO-9999", "PO-4482", False),
        ("12.4", "4.12 and 124", False),
        ("25", "25,000", False),
        ("What is the zebra?", "What is the fee?", False),
        ("?", "What?", False),
    ],
)
def test_what_counts_as_a_match(query, text, is_match):
    assert matches(query, text) == is_match


def test_the_plain_terms_are_one_for_each_word_or_number():
    found = terms_of("Changes in FY2021's long-term debts: $1,250.50").tolist()
    alone = ["change", "in", "fy", "2021", "long", "term", "debt", "1250.5"]
    assert [[term] for term in found] == [terms_of(word).tolist() for word in alone]


def test_a_questions_own_words_count_for_little_though_they_are_rare():
    assert order("What fee?", ["What a day.", "The fee went up.", "A fee fell due."])[2] == 0


def test_scores_are_bm25():
    texts = ["fox dog fox", "dog", "law law law fee fox", "fee"]

    def score(words):
        damping = 1.2 * (0.25 + 0.75 * len(words) / 2.5)
        return sum(math.log(2) * 2.2 * n / (n + damping) for n in map(words.count, ["fox", "dog"]))

    expected = [score(text.split()) for text in texts]
    mean = sum(expected) / 4
    spread = (sum((x - mean) ** 2 for x in expected) / 4) ** 0.5
    tables = {text: PassageTable(list(split([text]))) for text in texts}
    found = {hit.document: mean + spread * hit.score for hit in rank(tables, "fox dog", None, 9)}
    assert [found[text] for text in texts] == pytest.approx(expected)


@settings(max_examples=50)
@given(text=awkward_texts)
def test_any_text_has_the_terms_that_it_asks_for(text):
    assert weights_of(text).keys() == set(search_terms(text).tolist())
    assert all(0 <= start < len(text) for start in find_terms(text)[1])


def test_taught_models_keep_the_features_that_they_were_stored_with():
    words = ["employ", "employ", "cafe", "12", "4", "po4482", "its", "北", "京", "北京"]
    found = stems_of("Employees employer CAFÉS 12.4 PO4482 its 北京")
    assert found.tolist() == [zlib.crc32(each.encode()) for each in words]


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("the invoicing", "😀  The in\xadvoices,\n\nand an invoice.", ["in\xadvoices", "invoice"]),
        ("the xylophone", "The invoice.", []),
        ("PO-9999", "Order PO-4482.", []),
    ],
)
def test_matching_words_are_found_where_they_stand(query, text, words):
    assert [text[start:end] for start, end in matching_words(query, text)] == words
