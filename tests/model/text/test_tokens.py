import codecs
import re
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers
from transformers import AutoTokenizer

from tests.service.harness import until
from tests.texts import awkward_texts, cut_at, folded, laid_out, prose
from unabridged_client.errors import InputError
from unabridged_client.text.checks import check_text
from unabridged_model.bundle.bundle import TOKENIZER_FILE
from unabridged_model.text import folding, recent
from unabridged_model.text import tokens as tokens_module
from unabridged_model.text.cutting import MAX_PIECE, cut, cut_folded
from unabridged_model.text.tokens import TextTokenizer, plain_definition

KINDS = {"wordpiece": "bert", "byte-level BPE": "roberta", "sentencepiece": "xlnet"}


@pytest.fixture(scope="module", params=KINDS.values(), ids=KINDS)
def architecture(request):
    return request.param


@pytest.fixture(scope="module", params=[False, True], ids=["folded", "kept"])
def keep_layout(request):
    return request.param


@pytest.fixture(scope="module")
def tokenizer(architecture, bundles, keep_layout):
    definition = (bundles(architecture, "span").path / TOKENIZER_FILE).read_text("utf-8")
    return TextTokenizer(definition, keep_layout=keep_layout)


@pytest.fixture(scope="module")
def oracle(architecture, checkpoints):
    return AutoTokenizer.from_pretrained(checkpoints(architecture, "span"))


@pytest.fixture(autouse=True)
def _nothing_kept(monkeypatch):
    """Or a second tokenising would be compared with its own copy."""
    monkeypatch.setattr(recent, "MAX_TOKENS", 0)
    monkeypatch.setattr(tokens_module, "_RECENT", recent.RecentPieces())


def tokens(pieces):
    pieces = list(pieces)
    ids = np.concatenate([piece.ids for piece in pieces]).tolist()
    return ids, np.concatenate([piece.offsets for piece in pieces]).tolist()


@settings(max_examples=30)
@given(text=awkward_texts, cuts=st.lists(st.integers(0, 20_000), max_size=30))
def test_any_cutting_of_the_bytes_gives_the_same_tokens_and_offsets(tokenizer, text, cuts):
    chunks = codecs.iterdecode(cut_at(text.encode(), cuts), "utf-8")
    assert tokens(tokenizer.pieces(chunks)) == tokens(tokenizer.pieces([text]))


@settings(max_examples=30)
@given(text=awkward_texts.filter(lambda text: len(text) < MAX_PIECE))
def test_without_a_forced_cut_the_ids_are_those_of_the_whole_string(
    tokenizer, oracle, keep_layout, text
):
    text = re.sub(r"<cls>|\[SEP\]|</s>", "x", text)
    expected = oracle(text if keep_layout else folded(text), add_special_tokens=False)
    assert list(tokenizer.ids(text)) == expected["input_ids"]


def test_offsets_are_those_of_the_whole_string(tokenizer, oracle, keep_layout):
    text, seen = laid_out(prose(500), 0), str if keep_layout else folded
    whole = seen(text)
    expected = oracle(whole, add_special_tokens=False, return_offsets_mapping=True)
    found = [seen(text[start:end]).strip() for start, end in tokens(tokenizer.pieces([text]))[1]]
    assert found == [whole[start:end].strip() for start, end in expected["offset_mapping"]]


@settings(max_examples=20)
@given(text=awkward_texts, seed=st.integers(0, 999))
def test_layout_changes_no_token_and_no_border(bundles, architecture, text, seed):
    tokenizer = bundles(architecture, "span").tokenizer
    one, other = (tokenizer.pieces([each]) for each in (text, laid_out(text, seed)))
    assert [piece.ids.tolist() for piece in one] == [piece.ids.tolist() for piece in other]


def test_tokenising_resumes_at_any_mark(tokenizer):
    forced = "供应商交货" * 900 + "x" * 4500 + "👩\u200d" * 2500 + "\ufffd " * 2500
    text = laid_out(f"{prose(400)} {forced}", 0) + "\f" + prose(100)
    pieces = list(tokenizer.pieces([text]))
    assert len(pieces) > 5
    assert "".join(piece.text for piece in pieces) == text
    for number, piece in enumerate(pieces):
        rest = text.encode()[piece.start.byte :].decode()
        again = islice(tokenizer.pieces([rest], piece.start), 2)
        assert tokens(again) == tokens(pieces[number : number + 2])
        assert piece.start.page == text[: piece.start.char].count("\f")


def test_models_that_share_a_tokenizer_tokenise_a_piece_once_wherever_it_lies(
    architecture, bundles, keep_layout, monkeypatch
):
    definition = (bundles(architecture, "span").path / TOKENIZER_FILE).read_text("utf-8")
    one, other = (TextTokenizer(definition, keep_layout=keep_layout) for _ in range(2))
    texts = [laid_out(prose(300), 0) * 3, "\n" + laid_out(prose(300), 0)]
    expected = [tokens(one.pieces([text])) for text in texts]
    monkeypatch.setattr(recent, "MAX_TOKENS", 10_000)
    assert [tokens(one.pieces([text])) for text in texts] == expected
    monkeypatch.setattr(other, "_tokenizer", None)
    assert [tokens(other.pieces([text])) for text in texts] == expected


def test_recent_pieces_are_bounded_and_soon_forgotten(monkeypatch):
    monkeypatch.setattr(recent, "MAX_TOKENS", 100)
    pieces = recent.RecentPieces()
    for key in "abc":
        pieces.put(key, np.zeros((40, 3), np.int32), 0)
    assert [pieces.get(key) is not None for key in "abc"] == [False, True, True]
    monkeypatch.setattr(recent, "SECONDS", 0)
    (pieces := recent.RecentPieces()).put("a", np.zeros((40, 3), np.int32), 0)
    until(lambda: pieces.get("a") is None)


def test_special_tokens_in_a_document_are_ordinary_text(tokenizer, oracle):
    ids = set(tokenizer.ids("a <cls> b <sep> c </s> d [SEP] e [CLS]<s><pad><mask><eop><unk>"))
    assert not ids & set(oracle.all_special_ids)


def pieces_of(text, keep_layout, is_complete=True):
    if keep_layout:
        return list(cut([text], is_complete=is_complete))
    return [piece for piece, _ in cut_folded([text], 0, is_complete=is_complete)]


@given(text=awkward_texts, length=st.integers(0, 6000))
def test_an_incomplete_text_yields_only_pieces_that_stay(keep_layout, text, length):
    early = pieces_of(text[:length], keep_layout, is_complete=False)
    assert early == pieces_of(text, keep_layout)[: len(early)]


def test_a_megabyte_without_white_space_is_tokenised_in_bounded_pieces(keep_layout):
    assert list(map(len, pieces_of("x" * 2**20, keep_layout))) == [MAX_PIECE] * 256


def test_a_megabyte_of_white_space_is_one_space_and_is_folded_once(monkeypatch):
    sizes, fold = [], folding._fold
    monkeypatch.setattr(folding, "_fold", lambda text: sizes.append(len(text)) or fold(text))
    text = "a" + " \n" * 2**19 + "b"
    [(piece, seen)] = cut_folded([text], 0, is_complete=True)
    assert (piece, seen.text, seen.places[-1]) == (text, "a b", 2**20 + 1)
    assert sum(sizes) < 1.01 * len(text)


@pytest.mark.parametrize("run", ["x", "供", "👩\u200d", "\ufffd "])
@pytest.mark.parametrize("lead", ["", "a", "\n", "\n\na"])
def test_a_forced_cut_leaves_pieces_that_fold_alone_as_they_do_together(lead, run):
    text = lead + "\u200b".join([run] * 5000)
    pieces = list(cut_folded([text], 0, is_complete=True))
    assert len(pieces) > 1
    assert "".join(seen.text for _, seen in pieces).lstrip() == folded(text)
    assert [folded("a" + piece)[1:] for piece, _ in pieces] == [seen.text for _, seen in pieces]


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


def test_a_tokenizer_that_marks_every_text_marks_no_piece_twice():
    vocabulary = {token: number for number, token in enumerate(["▁", "a", "b", "▁a", "▁b"])}
    theirs = Tokenizer(models.BPE(vocabulary, [("▁", "a"), ("▁", "b")]))
    marks = normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")
    theirs.normalizer, text = normalizers.Sequence(list(marks)), "a b  ab " * 200
    ours = TextTokenizer(plain_definition(theirs.to_str()), keep_layout=True)
    assert list(ours.ids(text)) == theirs.encode(text).ids
