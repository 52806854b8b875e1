"""A record's labelled statements, with their evidence."""

import re
from dataclasses import replace

from unabridged_model.datasets.annotations import annotation
from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.datasets.entries import Entry

_VERDICTS = {"yes": "yes", "true": "yes", "no": "no", "false": "no", "not_stated": "not_stated"}


def with_statements(record: Entry) -> Document:
    """Each stretch of evidence is a span, whose label is its statement."""
    text, verdicts, spans = record.text("text"), dict[str, str](), list[Annotation]()
    for each in record.children("statements"):
        statement, said = " ".join(each.text("statement").split()), each.fields.get("verdict")
        if not (verdict := _VERDICTS.get(re.sub(r"[\s-]+", "_", str(said).strip().lower()))):
            raise each.error(f'"verdict" is {said!r:.40}. Give "yes", "no" or "not_stated".')
        if verdicts.setdefault(statement, verdict) != verdict:
            raise each.error("this statement has another verdict above. Keep one of them.")
        if verdict != "not_stated" and each.fields.get("evidence"):
            spans += filter(
                None, (annotation(x, text, statement) for x in each.children("evidence"))
            )
    document = Document(record.id, text, record.place).with_spans(spans)
    return replace(document, verdicts=verdicts)
