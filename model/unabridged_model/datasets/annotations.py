"""A record's labelled spans, checked against its text."""

from typing import Any

from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.datasets.entries import Entry


def annotated(record: Entry) -> Document:
    text, given = record.text("text"), record.fields.get("spans")
    if not isinstance(given, list):
        raise record.error('"spans" must be a list. Leave it empty if the text holds none.')
    spans = (_span(f"{record.place}, spans[{n}]", each, text) for n, each in enumerate(given))
    unknown = record.fields.get("unchecked") or []
    if not (isinstance(unknown, list) and all(isinstance(each, str) for each in unknown)):
        raise record.error('"unchecked" must be a list of the labels that nobody looked for.')
    document = Document(record.id, text, record.place, unknown=frozenset(unknown))
    return document.with_spans(spans)


def _span(place: str, value: Any, text: str) -> Annotation:
    if isinstance(value, list) and len(value) == 3:  # as spaCy and doccano write one
        value = dict(zip(Annotation._fields, value, strict=True))
    span = Entry.of(place, value)
    if len(labels := span.labels()) != 1:
        raise span.error("a span has one label. Repeat the span for each of several.")
    if labels == ("O",):
        raise span.error('the label "O" means outside any span. Remove this span, or rename it.')
    if not (found := annotation(span, text, labels[0])):
        start, end = span.fields["start"], span.fields["end"]
        raise span.error(f"{start} to {end} holds only white space. Correct the offsets.")
    return found


def annotation(span: Entry, text: str, label: str) -> Annotation | None:
    """None if it is only white space."""
    start, end = _offset(span, "start"), _offset(span, "end")
    if not start < end <= len(text):
        raise span.error(
            f"{start} to {end} is not a stretch of a text of {len(text)} characters. Count code "
            'points from 0, with "end" just past the last.'
        )
    found = text[start:end]
    if not found.strip():
        return None
    if str(quoted := span.fields.get("text", found)).split() != found.split():
        raise span.error(
            f"{start} to {end} holds {found!r:.60}, and the span says {quoted!r:.60}. Count code "
            "points from 0, in the text with its line ends as they are here."
        )
    return Annotation(end - len(found.lstrip()), start + len(found.rstrip()), label)


def _offset(span: Entry, name: str) -> int:
    digits = str(value := span.fields.get(name)).strip().removesuffix(".0")
    if not (digits.isdecimal() and len(digits) <= 12):
        given = "missing" if value is None else f"{value!r:.40}"
        raise span.error(f'"{name}" is {given}. Give a whole number, counting from 0.')
    return int(digits)
