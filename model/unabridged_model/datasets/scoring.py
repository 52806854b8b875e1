"""How close a prediction is to the right answer."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence

from unabridged_model.datasets.dataset import Annotation

Counts = tuple[int, int, int]  # true positives, false positives and false negatives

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


def span_counts(predicted: Collection[Annotation], right: Collection[Annotation]) -> Counts:
    """A span is a hit only with the very start, end and label of a right one, as in CoNLL."""
    hits = len(set(predicted) & set(right))
    return hits, len(predicted) - hits, len(right) - hits


def character_counts(predicted: Collection[Annotation], right: Collection[Annotation]) -> Counts:
    """Each character counts once for each label that it has, so a near miss earns most."""
    said, true, either = (
        sum(span.end - span.start for span in merged(spans))
        for spans in (predicted, right, [*predicted, *right])
    )
    return said + true - either, either - true, either - said


def merged(spans: Iterable[Annotation]) -> list[Annotation]:
    """Spans of one label that overlap become one."""
    kept: list[Annotation] = []
    for span in sorted(spans, key=lambda each: (each.label, each.start)):
        if kept and kept[-1].label == span.label and span.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(kept[-1].end, span.end))
        else:
            kept.append(span)
    return sorted(kept)


def micro_f1(counts: Iterable[Counts]) -> float:
    """From 0 to 1, of all the counts added up. With no span on either side it is 0."""
    hits, extra, missed = map(sum, zip((0, 0, 0), *counts, strict=True))
    return float(2 * hits / max(2 * hits + extra + missed, 1))
