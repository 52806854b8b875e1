import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.texts import cut_at
from unabridged_model.text import paragraphs as module
from unabridged_model.text.paragraphs import paragraphs
from unabridged_model.text.tokens import Mark

LONG = "The supplier shall deliver the goods to the warehouse within thirty days. " * 2 + "Or else."
LINE = "The supplier shall deliver all the goods to the warehouse of the buyer"

CASES = {  # each text, with | where it is to be split
    "blank lines": "One.|\n\n|Two|\r\n \t\r\n|three|\u2029|four",
    "numbered": "1. Fees|\n|1.1 The fee is $5.|\n|1.2.3 It is due; and|\n|2) Law|\r\n|IV. End",
    "named": "Terms|\n|Section 2. Fees are due.|\n|ARTICLE IV Law|\n|§ 5 Miete|\n|Article 1.End",
    "chinese": "第一条 供应商应交货。|\n|第二条 买方应付款。|\n|三、其他",
    "a reference": "1. Pay as set out in\nSection 3. Pay within\n30. And\n2.5 percent is due.",
    "items": "1. The buyer shall:\n(a) pay;\n(b) collect.|\n|2. The end.",
    "in brackets": "(1) Pay within thirty\n(30) Days.|\n|(2) Go.|\n|（一）交货。|\n|（二）付款。",
    "no full stop": "1 Fees\nThe buyer pays on\n30 June.|\n|2 Law\nSwiss law governs.",
    "lower case": "The supplier shall:|\n|1. deliver; and|\n|2. pay.|\n|3. eBay shall wait.",
    "short lines": "The fee is due.|\n|Swiss law governs.|\n|买方应付款。|\n|供应商应交货。",
    "page numbers": "1. It is due.\n\n12|\n\f|2. Pay the\n\nPage 13 of 20\n\ffee now.",
    "a bare number": "1.\n\nThe fee is due.|\n\n|-----\n\nArticle 2\n\nThe end.",
    "hard-wrapped": f"{LINE}.\n{LINE}\n{LINE}.\n{LINE}\nat once.|\n|{LINE}.",
    "a line each": f"{LONG}|\n|{LONG}|\n|Short.",
    "pages": "The fee is\n\n\fdue now.|\f|The rest is due to\n\fAcme.",
}


def split(text, chunks=None, **options):
    found = list(paragraphs(chunks or [text], Mark(), **options))
    for each in found:
        assert text[each.start.char : each.end.char] == each.text
        assert each.start.byte == len(text[: each.start.char].encode())
        assert each.start.page == text.count("\f", 0, each.start.char)
    return [each.text for each in found]


@pytest.mark.parametrize("marked", CASES.values(), ids=CASES)
def test_paragraphs_and_clauses_end_where_a_person_would_say(marked):
    assert split(f" \n{marked.replace('|', '')}\n\n\u200b") == marked.split("|")[::2]


@given(
    parts=st.lists(st.sampled_from([*CASES.values(), "\n", "\f", " ", "é"]), min_size=1),
    cuts=st.lists(st.integers(0, 9999)),
)
def test_no_text_is_lost_and_how_it_arrives_changes_nothing(parts, cuts):
    text = "".join(parts).replace("|", "")
    whole, chunks = split(text), cut_at(text, cuts)
    assert "".join("".join(whole).split()) == "".join(text.split())
    assert split(text, chunks) == whole
    so_far = split(text, chunks[:1], is_complete=False)
    assert so_far == whole[: len(so_far)]


def test_an_endless_paragraph_is_cut_at_the_limit(monkeypatch):
    monkeypatch.setattr(module, "MAX_PARAGRAPH", 100)
    text = "x" * 250 + "\n" * 500 + "y"
    assert split(text) == split(text, list(text)) == ["x" * 100, "x" * 100, "x" * 50, "y"]
