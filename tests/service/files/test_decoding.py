import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from tests.files import EASTERN, SAVERS, WESTERN, picture
from tests.texts import cut_at
from unabridged.files.decoding import Decoding
from unabridged.files.extraction import read_file
from unabridged.files.sniffing import sniff
from unabridged_client.errors import InputError
from unabridged_client.text.charsets import SAMPLE, labelled_encoding

ENGLISH = "The supplier shall deliver the goods.\r\nThe buyer shall pay.\rNotice is due.\n"
TEXTS = {
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"], f"{WESTERN} 😀"),
    "cp1252": WESTERN,
    "cp1251": "Покупатель оплачивает товар в течение сорока пяти дней.",
    "euc_kr": "구매자는 청구서를 받은 날부터 사십오일 이내에 대금을 지급한다.",
    **EASTERN,
}


def in_chunks(chunks, encoding=None):
    state, held, text = Decoding(encoding), b"", ""
    for number, chunk in enumerate(chunks, 1):
        before, held = state.num_bytes, held + chunk
        state, more = state.advance(held, is_complete=number == len(chunks))
        held, text = held[state.num_bytes - before :], text + more
    return state, text


@pytest.mark.parametrize("encoding", TEXTS)
@pytest.mark.parametrize(("before", "after"), [(1, 1), (2000, 1), (1, 1000)])
def test_an_undeclared_encoding_is_found_and_line_ends_stay(encoding, before, after):
    text = ENGLISH * before + f"{TEXTS[encoding]}\r\n" * after
    content = read_file(text.encode(encoding))
    assert (content.text, content.warnings) == (text, [])


@pytest.mark.parametrize("text", ["£40", "café", "It’s “net” – § 4", "5 °C", "été à Paris, où ça"])
def test_a_few_western_letters_are_not_taken_for_another_alphabet(text):
    assert read_file((ENGLISH + text).encode("cp1252")).text == ENGLISH + text


@pytest.mark.parametrize("text", ["£40", "It’s “net” – § 4", "été à Paris, où ça"])
def test_a_line_too_short_to_judge_is_right_or_warned_of(text):
    content = read_file(text.encode("cp1252"))
    assert content.text == text or "little evidence" in content.warnings[0]


def test_an_upload_that_the_release_began_goes_on():
    stored = """{"encoding": null, "is_doubtful": false, "is_verbatim": false, "shift": 0,
        "num_bytes": 76, "num_chars": 76, "num_bad": 0, "num_controls": 0}"""
    state = TypeAdapter(Decoding).validate_json(stored)
    state, text = state.advance(EASTERN["gbk"].encode("gbk"), is_complete=True)
    assert (text, state.num_chars) == (EASTERN["gbk"], 76 + len(text))


def test_a_guess_from_little_evidence_is_a_warning():
    content = read_file("Signed: 供应商".encode("gbk"))
    assert content.text == "Signed: 供应商"
    assert "GB18030, on little evidence" in content.warnings[0]


@pytest.mark.parametrize("encoding", [*TEXTS, "iso2022_jp"])
def test_a_file_cut_at_every_byte_gives_the_same_text(encoding):
    text = ENGLISH + TEXTS.get(encoding, EASTERN["shift_jis"])
    data = text.encode(encoding)
    declared = None if encoding in TEXTS else encoding
    assert in_chunks(cut_at(data, range(len(data))), declared)[1] == text


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from(
            [b"fee ", b"\r\n", "é".encode(), "😀".encode(), b"\xe9", b"\xb9\xa9", b"\0"]
        ),
        min_size=1,
    ),
    st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf"]),
    st.sampled_from([None, "utf-8", "gb18030"]),
    st.lists(st.integers(0, 999)),
)
def test_chunks_make_no_difference_even_to_damaged_text(parts, mark, declared, cuts):
    def outcome(chunks):
        try:
            return in_chunks(chunks, declared)
        except InputError as error:
            return str(error)

    data = mark + b"".join(parts)
    assert outcome(cut_at(data, cuts)) == outcome([data])


def test_ascii_is_read_at_once_and_the_rest_after_one_sample():
    prefix, rest = ENGLISH * 2000, "é" + "x" * (SAMPLE - 1)
    state, text = Decoding().advance((prefix + rest[:-1]).encode("cp1252"), is_complete=False)
    assert text == prefix
    assert state.advance(rest.encode("cp1252"), is_complete=False)[1] == rest


def test_utf8_does_not_wait_for_a_whole_sample():
    text = "déjà " * 4
    assert Decoding().advance(text.encode(), is_complete=False)[1] == text


def test_a_declared_charset_wins_over_a_guess_but_not_over_a_mark():
    assert read_file("café".encode(), "ISO-8859-1").text == "cafÃ©"
    assert read_file("Łódź".encode("iso8859_2"), "latin2").text == "Łódź"
    assert read_file("café".encode("utf-16"), "gbk").text == "café"
    assert read_file("café".encode("utf-16-be"), "utf-16").text == "café"
    assert read_file("café".encode(), "us-ascii").text == "café"


@pytest.mark.parametrize("label", ["klingon", "zlib", "unicode_escape", "\0"])
def test_an_unknown_charset_is_refused(label):
    with pytest.raises(InputError, match="charset"):
        labelled_encoding(label)


def test_a_stray_byte_is_marked_and_counted():
    content = read_file(WESTERN.encode() * 2 + b" \xff \xef\xbf\xbd end\xc3")
    assert content.text == WESTERN * 2 + " \ufffd \ufffd end\ufffd"
    assert content.warnings == ["Bytes that are not valid UTF-8 were read as U+FFFD: 2 in all."]


@pytest.mark.parametrize(
    ("data", "charset", "words"),
    [
        (random.Random(0).randbytes(5000), None, "binary"),
        (bytes(5000), None, "binary"),
        (b"\x7fELF\x02\x01\x01" + bytes(9) + b"text", None, "binary"),
        (b"%!PS-Adobe-3.0", None, "PostScript"),
        (EASTERN["gbk"].encode("gbk"), "utf-8", "not UTF-8 text"),
    ],
    ids=range(5),
)
def test_what_is_not_text_is_named(data, charset, words):
    with pytest.raises(InputError, match=words):
        read_file(data, charset)


@pytest.mark.parametrize(
    ("data", "format"),
    [
        *((SAVERS[name](WESTERN), name) for name in ("pdf", "html", "email", "gzip")),
        (SAVERS["docx"](WESTERN), "zip"),
        (picture(), "image"),
        (b"{\\rtf1 fee}", "rtf"),
        (b"85   \nFrom: a\nMessage-ID: b\n\nHi", "email"),
        (b"85\nFrom here on", "text"),
        (b"BMW shall pay", "text"),
        (b"\xef\xbb\xbf\r\n<!-- saved -->\n<HTML lang=en>", "html"),
        ("<html><p>fee".encode("utf-16"), "html"),
        (b"<p>The fee</p>", "html"),
        (b"From a@example.com Mon Jan 5 2026\nReceived: by x\n\ty\nFrom: a\n\nHi", "email"),
        (b'<p align="center">Logo</p>\n\n# Title\n```\n<html>\n```', "text"),
        (b"<cls> is a token", "text"),
        (b"From: Sales\nTo: Legal\nSubject: Fees\n\nContent-Type: none", "text"),
        (b"From here on, %PDF-1.4 is the format", "text"),
        (b"PKU is a disease", "text"),
        (b"%PD", "text"),
    ],
    ids=range(20),
)
def test_no_prefix_of_a_file_suggests_another_format(data, format):
    assert sniff(data, is_complete=True) == format
    assert {sniff(data[:end], is_complete=False) for end in range(300)} <= {None, format}


def test_prose_is_known_to_be_text_by_its_second_word():
    assert sniff(b"The f", is_complete=False) == "text"
