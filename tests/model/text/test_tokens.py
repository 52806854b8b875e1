import codecs
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from tests.texts import awkward_texts, cut_at, prose
from unabridged_model.errors import InputError
from unabridged_model.text.tokens import MAX_PIECE, check_text, cut

KINDS = {"wordpiece": "bert", "byte-level BPE": "roberta", "sentencepiece": "xlnet"}


@pytest.fixture(scope="module", params=KINDS.values(), ids=KINDS)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def tokenizer(architecture, bundles):
    return bundles(architecture, "span").tokenizer


@pytest.fixture(scope="module")
def oracle(architecture, checkpoints):
    return AutoTokenizer.from_pretrained(checkpoints(architecture, "span"))


def tokens(pieces):
    pieces = list(pieces)
    ids = np.concatenate([piece.ids for piece in pieces]).tolist()
    return ids, np.concatenate([piece.offsets for piece in pieces]).tolist()


@settings(max_examples=60)
@given(text=awkward_texts, cuts=st.lists(st.integers(0, 20_000), max_size=30))
def test_any_cutting_of_the_bytes_gives_the_same_tokens_and_offsets(tokenizer, text, cuts):
    chunks = codecs.iterdecode(cut_at(text.encode(), cuts), "utf-8")
    assert tokens(tokenizer.pieces(chunks)) == tokens(tokenizer.pieces([text]))


@settings(max_examples=60)
@given(text=awkward_texts.filter(lambda text: len(text) < MAX_PIECE))
def test_without_a_forced_cut_the_ids_are_those_of_the_whole_string(tokenizer, oracle, text):
    text = re.sub(r"<cls>|\[SEP\]|</s>", "x", text)
    assert list(tokenizer.ids(text)) == oracle(text, add_special_tokens=False)["input_ids"]


def test_offsets_are_those_of_the_whole_string(tokenizer, oracle):
    text = prose(500)
    expected = oracle(text, add_special_tokens=False, return_offsets_mapping=True)
    assert [text[start:end].strip() for start, end in tokens(tokenizer.pieces([text]))[1]] == [
        text[start:end].strip() for start, end in expected["offset_mapping"]
    ]


def test_tokenising_resumes_at_any_mark(tokenizer):
    text = prose(400) + "\f" + prose(100)
    pieces = list(tokenizer.pieces([text]))
    assert len(pieces) > 5
    for number, piece in enumerate(pieces):
        rest = text.encode()[piece.start.byte :].decode()
        assert tokens(tokenizer.pieces([rest], piece.start)) == tokens(pieces[number:])
        assert piece.start.page == text[: piece.start.char].count("\f")


def test_special_tokens_in_a_document_are_ordinary_text(tokenizer, oracle):
    ids = set(tokenizer.ids("a <cls> b <sep> c </s> d [SEP] e [CLS]<s><pad><mask><eop><unk>"))
    assert not ids & set(oracle.all_special_ids)


@given(text=awkward_texts, length=st.integers(0, 6000))
def test_an_incomplete_text_yields_only_pieces_that_stay(text, length):
    early = list(cut([text[:length]], is_complete=False))
    assert early == list(cut([text], is_complete=True))[: len(early)]


def test_a_megabyte_without_white_space_is_tokenised_in_bounded_pieces():
    pieces = list(cut(["x" * 2**20], is_complete=True))
    assert [len(piece) for piece in pieces] == [MAX_PIECE] * 256


def test_an_early_space_is_preferred_to_a_forced_cut():
    assert list(cut(["a b " + "x" * 4093 + " y"], is_complete=True)) == [
        "a b",
        " " + "x" * 4093,
        " y",
    ]


@pytest.mark.parametrize("text", ["", " \r\n\t", "\u200b\ufeff\u2060", "\u3000" * 5000])
def test_blank_text_is_refused(text):
    with pytest.raises(InputError, match="blank"):
        check_text(text)


def test_a_lone_surrogate_is_named():
    with pytest.raises(InputError, match=r"U\+D83D, at offset 4"):
        check_text("Fee \ud83d")
