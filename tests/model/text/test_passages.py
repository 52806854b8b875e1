import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.texts import awkward_texts, prose
from unabridged_model.text.passages import MAX_SIZE, split

CONTRACT = (Path(__file__).parents[3] / "examples" / "contract.txt").read_text()


def test_a_passage_is_whole_sentences_of_one_clause_with_its_heading():
    texts = [passage.text for passage in split([CONTRACT])]
    assert all(text.endswith(".") and len(text) <= MAX_SIZE for text in texts)
    assert max(len(re.findall(r"^\d+\.\d+ ", text, re.MULTILINE)) for text in texts) == 1
    for heading in re.findall(r"^\d+\. .*\n\n\d+\.1 ", CONTRACT, re.MULTILINE):
        assert any(text.startswith(heading) for text in texts)


def test_short_paragraphs_share_a_passage_up_to_a_heading():
    text = "It rained.\n\nWe stayed in.\n\nThe next day\n\nIt cleared up."
    assert [x.text for x in split([text])] == text.replace("in.\n\n", "in.|").split("|")


@settings(max_examples=60)
@given(
    parts=st.lists(awkward_texts | st.just(CONTRACT[:3000]), max_size=3), size=st.integers(1, 999)
)
def test_borders_depend_on_the_text_alone_and_lose_nothing(parts, size):
    text = "".join(parts) + prose(150)
    whole = list(split([text]))
    assert list(split(text[at : at + size] for at in range(0, len(text), size))) == whole
    so_far = list(split([text[: 3 * size]], is_complete=False))
    assert so_far == whole[: len(so_far)]
    for number, passage in enumerate(whole):
        assert text[passage.start - len(passage.lead) : passage.end] == passage.lead + passage.text
        assert passage.page == 1 + text.count("\f", 0, passage.start)
        if number == len(whole) // 2:
            rest = text.encode()[passage.end_byte :].decode()
            assert list(split([rest], passage.following)) == whole[number + 1 :]
    assert re.findall(r"\w", "".join(x.text for x in whole)) == re.findall(r"\w", text)


@pytest.mark.parametrize("filler", ["a", " ", "a ", ". ", "1.\n", "\n"])
def test_text_without_sentences_gives_passages_of_bounded_size(filler):
    text = f"x{filler * 30_000}x"
    assert max(len(" ".join(x.text.split())) for x in split([text])) <= MAX_SIZE
