"""What a person has said of a cell. It belongs to a document and a field, not to a table."""

import re
from collections.abc import Mapping

from unabridged.review.values.reading import FINDERS, value_in
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Amount, Cell, Correction, Duration, Row, Value
from unabridged_model.text.outline import Outline

MAX_QUOTE = 20_000  # characters

Corrections = Mapping[str, Cell]  # of one document, by field. Each is checked, or else outdated.

_TYPES = {"list": list, "parties": list, "amount": Amount, "duration": Duration}
_NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d\d?)?")


def typed(field: Field, text: str) -> tuple[Value | None, str | None]:
    """A value as a person gives it, and a note. None of it is dropped, and nothing is guessed."""
    if not (text := text.strip()) or field.type in (None, "text"):
        return text or None, None
    if field.type not in FINDERS:
        return [item.strip() for item in text.split(";") if item.strip()] or text, None
    for found in FINDERS[field.type](text):
        if found.value and (found.start, found.end) == (0, len(text)):
            return found.value, None
    if field.type == "amount" and _NUMBER.fullmatch(text):
        number = float(text.replace(",", ""))
        return Amount(amount=int(number) if number.is_integer() else number, currency=None), None
    return text, f"It is kept as it was typed, since it is not one clear {field.type}."


def corrected(field: Field, cell: Cell, said: Correction, text: str | None) -> Cell:
    """`text` is None if the document is gone."""
    if said.status == "absent":
        return Cell(kind=field.kind, status="absent", score=cell.score, checked=True)
    value, note = cell.value, None
    if (said.start, said.end) not in ((None, None), (cell.start, cell.end)):
        if text is None:
            raise InputError("The document is gone, so it has no other quote. Give only a `value`.")
        start, end = said.start or 0, said.end or 0
        if said.start is None or not start < end <= min(len(text), start + MAX_QUOTE):
            raise InputError(
                f"Give `start` and `end` of a quote of up to {MAX_QUOTE:,} characters, within "
                f"the document's {len(text):,}."
            )
        cell = quoting(cell, text, start, end)
        if not field.classifier:
            value = value_in(field, Outline.of(text).blanked(text), (start, end), start, end).value
    if said.value:
        value, note = (cell.value, None) if said.value == cell.shown else typed(field, said.value)
    if not (value or (cell.quote or "").strip()):
        raise InputError("A cell that is found needs a quote or a value.")
    changes = {"status": "found", "value": value, "note": note, "checked": True, "outdated": False}
    return cell.model_copy(update=changes | {"settled_by": None})


def quoting(cell: Cell, text: str, start: int, end: int) -> Cell:
    page = 1 + text.count("\f", 0, start) if "\f" in text else None
    place = {"start": start, "end": end, "page": page}
    section = Outline.of(text).section_at(start)
    return cell.model_copy(update={"quote": text[start:end], **place, "section": section})


def carried(correction: Cell, text: str) -> Cell:
    """For another version of its file. Only white space may differ, and 100 is not in 1000."""
    words = r"\s+".join(map(re.escape, (correction.quote or "").split()))
    before, after = (
        r"(?<!\w)(?<!\d[.,])" * words[:1].isalnum(),
        r"(?!\w|[.,]\d)" * words[-1:].isalnum(),
    )
    matches = re.finditer(before + words + after, text) if words else ()
    if found := min(matches, key=lambda x: abs(x.start() - (correction.start or 0)), default=None):
        correction = quoting(correction, text, *found.span())
    return correction.model_copy(update={"checked": bool(found), "outdated": not found})


def shown(field: Field, cell: Cell, correction: Cell | None) -> Cell:
    """The model's cell, unless a person has spoken."""
    if not correction:
        return cell
    if correction.outdated:
        said = "absent" if correction.status == "absent" else correction.shown[:200]
        why = f"The file has changed since a person checked this{f' as: {said}' * bool(said)}"
        changes = {"status": "unsure", "outdated": True, "note": f"{why.rstrip('.')}."}
        return cell.model_copy(update=changes | {"settled_by": None})
    value, note = correction.value, correction.note
    if value and not isinstance(value, _TYPES.get(field.type or "", str)):  # it had another type
        value, note = typed(field, correction.shown)
    return correction.model_copy(update={"kind": field.kind, "value": value, "note": note})


def with_corrections(fields: Mapping[str, Field], row: Row, corrections: Corrections) -> Row:
    cells = {name: shown(fields[name], x, corrections.get(name)) for name, x in row.cells.items()}
    return row.model_copy(update={"cells": cells})
