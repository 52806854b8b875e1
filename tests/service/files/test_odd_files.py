"""Files that look like one thing and are another."""

import pytest

from unabridged.files.extraction import read_file

MAIL = b"From: a@example.com\nMIME-Version: 1.0\n"


def test_markdown_that_opens_with_a_tag_keeps_all_its_text():
    text = '<p align="center">Hi</p>\n\nTerms\n=====\n\nPut it in a `<script>` tag. Pay in 45 days.'
    assert read_file(text.encode()).text == text


def test_a_fragment_that_opens_with_a_script_is_html():
    assert read_file(b"<script>f[0](1)</script><p>The fee.</p>").text.strip() == "The fee."


@pytest.mark.parametrize(
    "to", ["a@", ".x <a@b>", "nobody:; a@b.c", "a@b.c; d@e.f", "Müller <m@b.c>"]
)
def test_an_odd_address_is_read_as_written(to):
    data = b"\n" + MAIL + f"To: {to}\nSubject: =?utf-8?q?caf=C3=A9?=\n\nThe fee.".encode("cp1252")
    assert read_file(data).text == f"From: a@example.com\nTo: {to}\nSubject: café\n\nThe fee."


def test_a_few_chinese_characters_among_english_are_warned_of():
    assert "little evidence" in read_file("Mr 王 and Ms 李".encode("gbk")).warnings[0]
