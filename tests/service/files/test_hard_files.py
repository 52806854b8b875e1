"""One small invented file for each kind of fault. Their right texts are model-labelled."""

import json
import unicodedata

import pytest

from tests.files import parsed, sample

CASES = json.loads(sample("hard/index.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_a_hard_file_is_read_as_a_person_sees_it(case):
    text = parsed(sample(f"hard/{case['file']}")).text
    text = " ".join(unicodedata.normalize("NFC", text).split())
    assert [words for words in case["contains"] if words not in text] == []
    assert [words for words in case["lacks"] if words in text] == []


@pytest.mark.parametrize("case", json.loads(sample("hard/spacing.json")), ids=lambda x: x["kind"])
def test_a_hard_file_keeps_its_tabs_and_line_ends(case):
    text = parsed(sample(f"hard/{case['file']}")).text
    assert [words for words in case["contains"] if words not in text] == []
    assert [words for words in case["lacks"] if words in text] == []
