"""A record's questions, with each answer found in the text."""

import re
from typing import Any

from unabridged_model.datasets.dataset import Question, Span
from unabridged_model.datasets.entries import Entry


def questions_of(record: Entry, text: str) -> tuple[Question, ...]:
    """From a record that lists questions, or that is one."""
    asked = record.children("questions") if "questions" in record.fields else [record]
    return tuple(
        Question(each.id, each.text("question"), _answers(each, text), each.place) for each in asked
    )


def _answers(record: Entry, text: str) -> tuple[Span, ...]:
    if str(record.fields.get("is_impossible")).strip().lower() in ("true", "1", "yes"):
        return ()
    if "answers" not in record.fields:
        raise record.error('there is no "answers". Leave it empty if the text holds no answer.')
    given = record.fields["answers"]
    pairs: list[tuple[Any, Any]] = []
    for answer in given if isinstance(given, list) else [given]:
        if not isinstance(answer, dict):
            pairs.append((answer, record.fields.get("start")))
            continue
        fields = Entry.of(record.place, answer).fields
        if "text" not in fields:
            raise record.error('an answer has no "text".')
        wording, start = fields["text"], fields.get("start")
        if not isinstance(wording, list):
            pairs.append((wording, start))
        elif isinstance(start, list) and len(start) == len(wording):  # Hugging Face's columns
            pairs += zip(wording, start, strict=True)
        else:
            pairs += [(each, None) for each in wording]
    return tuple(
        span
        for wording, start in pairs
        if not _is_gap(wording)
        for span in _locate(record, text, str(wording), _offset(record, start))
    )


def _is_gap(value: Any) -> bool:
    return value is None or value != value or not str(value).strip()  # pandas writes one as NaN


def _offset(record: Entry, value: Any) -> int | None:
    if _is_gap(value):
        return None
    # Spreadsheets separate the thousands, and add a decimal part or an exponent.
    number = re.sub(r"(?<=\d)[,.'’\s](?=\d{3}\b)", "", str(value).strip()).replace(",", ".")
    if not re.fullmatch(r"\d{1,12}(\.0+)?|\d(\.\d+)?[eE]\+?\d\d?", number):
        raise record.error(f"an answer starts at {value!r}. Give a whole number, counting from 0.")
    return round(float(number))


def _locate(record: Entry, text: str, wording: str, near: int | None) -> list[Span]:
    """The occurrence nearest to `near`, as changed line ends and UTF-16 counts shift offsets.

    Without an offset nothing says which occurrence is meant, so each is a right answer.
    """
    if near is not None and text.startswith(wording, near):
        return [Span(wording.strip(), near + len(wording) - len(wording.lstrip()))]
    pattern = r"\s+".join(map(re.escape, wording.split()))
    for whole in (rf"(?<!\w){pattern}(?!\w)", pattern):
        if spans := [Span(match.group(), match.start()) for match in re.finditer(whole, text)]:
            return spans if near is None else [min(spans, key=lambda s: abs(s.start - near))]
    raise record.error(
        f"the answer {wording[:60]!r} is not in the text. Copy it from there, letter for letter."
    )
