"""How close a prediction is to the right answer."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Sequence

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each counts as a word
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\s{_IDEOGRAPHS}]+")


def answer_f1(answer: str, references: Sequence[str]) -> float:
    """SQuAD's F1 against the closest reference, from 0 to 1. "" and () stand for no answer."""
    return max(overlap_f1(_words(answer), each) for each in _right_words(references))


def exact_match(answer: str, references: Sequence[str]) -> bool:
    """SQuAD's exact match: the same words as a reference, but for articles and punctuation."""
    return _words(answer) in _right_words(references)


def overlap_f1(predicted: Collection[Hashable], right: Collection[Hashable]) -> float:
    if not predicted and not right:
        return 1.0
    return 2 * (Counter(predicted) & Counter(right)).total() / (len(predicted) + len(right))


def _right_words(references: Sequence[str]) -> list[list[str]]:
    return [words for each in references if (words := _words(each))] or [[]]


def _words(text: str) -> list[str]:
    """SQuAD drops ASCII punctuation only. Text in ideographs loses its own too."""
    kept = [char for char in text.lower() if char not in string.punctuation]
    if re.search(f"[{_IDEOGRAPHS}]", text):
        kept = [char for char in kept if unicodedata.category(char)[0] != "P"]
    return _WORD.findall(re.sub(r"\b(a|an|the)\b", " ", "".join(kept)))
