import random
import re

import pytest

from unabridged_model.text.outline import Outline

BODY = "The {} crate goes by road to the depot, where it is weighed and then stored. " * 6
PAGES = [BODY.replace("{}", x).strip() for x in ("red", "blue", "green", "black")]


def furniture_of(text):
    return [" ".join(text[start:end].split()) for start, end in Outline.of(text).furniture]


@pytest.mark.parametrize(
    ("text", "section", "heading"),
    [
        ("6. General\n\n6.1 Neither party may «assign».", "6.1 General", "6. General"),
        ("6. General\n6.1 It is so.\n6.2 Nobody may «assign».", "6.2 General", "6. General"),
        ("6 General\n\nNobody may «assign».", "6 General", "6 General"),
        ("5. Ending it\n\n«It» ends.", "5 Ending it", "5. Ending it"),
        (
            "6. General\n\n6.1 Assignment. «Nobody» may.",
            "6.1 Assignment",
            "6. General 6.1 Assignment.",
        ),
        ("It ends. 6. GENERAL 6.1 Nobody may «assign».", "6.1 GENERAL", "6. GENERAL"),
        ("It ends. 7. INSURANCE The Buyer «insures».", "7 INSURANCE", "7. INSURANCE"),
        ("It ends. 8.2 Governing law. Ohio «governs».", "8.2 Governing law", "8.2 Governing law."),
        ("ARTICLE V\n\nTERM\n\nIt «lasts».", "ARTICLE V TERM", "ARTICLE V TERM"),
        ("Article 5 - Term\n\n5.1 It «lasts».", "5.1 Term", "Article 5 - Term"),
        ("Section 9.1\tAudits\nWe may «audit».", "Section 9.1 Audits", "Section 9.1 Audits"),
        ("It ends.\n\nGeneral\n\n6.1 Nobody may «assign».", "6.1 General", "General"),
        ("## How it works\n\nIt «turns».", "How it works", "## How it works"),
        (
            "9. Law\n\nExhibit A\nPrices\n\nIt «costs».",
            "Exhibit A Prices",
            "9. Law Exhibit A Prices",
        ),
        ("6. Work\n\nWe shall:\n1. Dig a hole.\n2. Fill «it» in.", "6 Work", "6. Work"),
        ("6. Work\n\n(a) Hours. We start «early».", "6 Work", "6. Work (a) Hours."),
        ("6. Work\n\nIt is as in\nSection 3. We «dig».", "6 Work", "6. Work"),
        ("6. Work\n\nWe dug. 42.5 Tonnes were «moved».", "6 Work", "6. Work"),
        ("4.1 The Buyer pays the Seller\nwithin «ten» days.", "4.1", ""),
        (
            "It ends. 9) Governing Law This Agreement is «Ohio's».",
            "9 Governing Law",
            "9) Governing Law",
        ),
        ("TERMS\n\nIt is agreed.\n\n3.1 It «ends».", "3.1", "TERMS"),
        (
            "It ends.\nLIABILITY\ni-on is not «liable» for any loss, however it may come about.",
            "LIABILITY",
            "LIABILITY",
        ),
        ("It rained, and we «stayed» in.", None, ""),
    ],
)
def test_a_place_is_named_by_its_number_and_its_heading(text, section, heading):
    place, text = text.index("«"), re.sub("[«»]", "", text)
    outline = Outline.of(text)
    assert outline.section_at(place) == section
    assert " ".join(" ".join(text[a:b] for a, b in outline.headings).split()) == heading


def test_what_starts_with_a_heading_is_in_the_section_below_it():
    text = "5.1 It is so.\n\n6. General\n\n6.1 Nobody may assign."
    assert Outline.of(text).section_at(text.index("6. G")) == "6.1 General"


@pytest.mark.parametrize("page_break", ["\f", "\n\n"])
@pytest.mark.parametrize(
    "line",
    [
        "{}",
        "- {} -",
        "Page {} of 4",
        "Supply Agreement | {}",
        "Source: TARN, INC., 8-K, 3/13/2020",
        "Tarn Ltd confidential, printed 3/13/2020",
        "Supply Agreement of 1 May 2031\n\n{}",
    ],
)
def test_page_numbers_and_running_lines_are_furniture(line, page_break):
    feet = [line.format(number) for number in range(1, 5)]
    text = page_break.join(f"{page}\n\n{foot}" for page, foot in zip(PAGES, feet, strict=True))
    assert furniture_of(text) == [" ".join(foot.split()) for foot in feet]


def test_a_sentence_goes_on_across_a_line_that_cuts_into_it():
    line = "\n\nTarn Supply Agreement\n\n"
    text = f"It shall not exceed{line}the fees. {PAGES[0]}{line}The end."
    blanked = Outline.of(text).blanked(text)
    assert blanked.startswith(f"It shall not exceed{' ' * len(line)}the fees.")
    assert blanked.index("The end") == text.index("The end")
    assert "Tarn" not in blanked


@pytest.mark.parametrize(
    "text",
    [
        "Units ordered:\n\n500\n\nDays to deliver:\n\n3\n\n",
        "Floors\n1\n2\n3\n4\n",
        "\f".join(f"{page}\nTotal\t{n}" for n, page in zip((40, 7, 19, 3), PAGES, strict=True)),
        "\f".join(f"{page}\n{2030 + n}" for n, page in enumerate(PAGES)),
        "\f".join(f"Chapter {n}\n\n{page}" for n, page in enumerate(PAGES, 1)),
        "\f".join(f"Item\t2030\t2031\nRow {n}\t5\t{n}" for n in range(4)),
        "\n\n".join(f"{page}\n\nStatus: Approved" for page in PAGES),
        "\f".join(f"{page}\nIt is signed on 1 May 2031." for page in PAGES),
        "\f".join(["The fee is 5.\nIt is due."] * 4),
    ],
)
def test_what_may_be_content_is_no_furniture(text):
    assert furniture_of(text) == []


def test_any_text_has_an_outline_in_order():
    pieces = ["1.", "2.1 ", "Fees", "(a) ", "Page 2", "7", "\f", "\n", "\n\n", " ", "It is. ", "§"]
    for seed in range(200):
        text = "".join(random.Random(seed).choices(pieces, k=30))
        outline = Outline.of(text)
        assert len(outline.blanked(text)) == len(text)
        for spans in (outline.furniture, outline.headings):
            edges = [0, *(edge for span in spans for edge in span), len(text)]
            assert edges == sorted(edges)


def test_a_statement_after_a_short_page_is_under_its_own_title():
    pages = [*PAGES, "None.", "TARN GAS, INC.\n\nCONSOLIDATED BALANCE SHEETS\n\nCash\t5\nDebt\t7"]
    text = "".join(f"{page}\n\n{number}\n\n" for number, page in enumerate(pages, 1))
    assert len(furniture_of(text)) == len(pages)
    assert Outline.of(text).section_at(text.index("Debt")) == "CONSOLIDATED BALANCE SHEETS"
