import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.texts import cut_at, folded
from unabridged_model.text.folding import Folded, fold

FAMILY, PERSIAN, HINDI = "👩\u200d👩\u200d👧", "می\u200cخواهم", "क्\u200dष"

scraps = st.text("ab5.é  \n\r\t\f\u00a0\u00ad\u200b\u200c\u200d\ufeff\x00供の。👩ی", min_size=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff \tThe\u00a0fee\r\n    is\f\u2003$5.\n", "The fee is $5."),
        ("agree\u00adment, agree\u00ad \r\n  ment", "agreement, agreement"),
        ("a\u00ad b \u00ad\nc", "a b c"),
        ("10\u00ad20, 5\u00ad\n6, H\u00ad1", "10 20, 5 6, H1"),
        ("well-\nknown 5\n6", "well- known 5 6"),
        ("fe\u200be \u200e \u202bis\u202c\u2066 d\u200du\u200ce", "fee is due"),
        (f"{FAMILY}\t{PERSIAN}\n{HINDI} \u200d", f"{FAMILY} {PERSIAN} {HINDI}"),
        ("供应商应\n在\n30\n天内交货。\r\n\u3000Acme\n。", "供应商应在30天内交货。Acme。"),
        ("これは\nペン です", "これはペンです"),
        ("The word 合同\nmeans", "The word 合同 means"),
        ("계약\n기간 ５\n６ สัญญา\nนี้", "계약 기간 ５ ６ สัญญา นี้"),
        (" \u200b\n", ""),
    ],
)
def test_a_gap_is_one_space_or_nothing(text, expected):
    assert Folded.of(text).text == expected
    assert Folded.of(text, keep_layout=True).text == text


def test_all_white_space_is_folded_and_nothing_visible_is_dropped():
    every = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    spaces = "".join(filter(str.isspace, every))
    assert Folded.of("a" + "a".join(spaces) + "a").text == "a " * len(spaces) + "a"
    lost = set(every) - set(Folded.of("".join(every)).text) - set(spaces)
    assert {unicodedata.category(char) for char in lost} == {"Cc", "Cf"}


@given(text=scraps)
def test_each_character_keeps_its_place(text):
    found = Folded.of(text, origin=7)
    assert found.text == folded(text)
    assert (np.diff(found.places) > 0).all()
    for char, place in zip(found.text, found.places, strict=True):
        assert char in (" ", text[place - 7])


@given(text=scraps, cuts=st.lists(st.integers(0, 99), max_size=30))
def test_it_makes_no_difference_how_the_text_is_divided(text, cuts):
    found = Folded.join([part for _, part in fold(cut_at(text, cuts))]).trimmed()
    np.testing.assert_equal(vars(found), vars(Folded.of(text)))


def test_a_text_taken_up_between_two_numbers_keeps_them_apart():
    assert [part.text for _, part in fold(["\u00ad20"], origin=2)] == [" 20"]
