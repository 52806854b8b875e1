"""The value of a table's cell. Its currency, its unit and its scale may stand in its headings."""

import re
from fractions import Fraction

from unabridged.review.values.amounts import amounts
from unabridged.review.values.mention import Mention, pattern
from unabridged.review.values.numbers import plain
from unabridged.review.values.reading import value_in
from unabridged.review.values.units import CURRENCY, currency, scale
from unabridged_client.schema.fields import Field
from unabridged_client.schema.qa import Answer
from unabridged_client.schema.reviews import Amount

_BARE = re.compile(r"(\(|[-−–])?\s*([\d.,'’\s]*\d)\s*(?(1)\)?)")
_UNIT = r"\((?:in )?((?:business )?(?:hour|day|week|month|year)s)\)|\bin ((?:day|month|year)s)\b"


def value_of_cell(field: Field, answer: Answer) -> Mention:
    cell = answer.table_cell
    assert cell
    headings, text = f"{cell.row}; {cell.column}", cell.text
    if field.type == "amount":
        return _amount(answer, headings)
    if field.type == "duration" and (unit := pattern(_UNIT).search(headings)):
        text += f" {unit[1] or unit[2]}" * bool(_BARE.fullmatch(text))
    return value_in(field, text, (0, len(text)), 0, len(text))


def _amount(answer: Answer, headings: str) -> Mention:
    cell = answer.table_cell
    assert cell
    bare = _BARE.fullmatch(cell.text)
    written = f"{'-' * bool(bare[1])}${bare[2]}" if bare else cell.text
    found = list(amounts(f"It was {written}"))
    if len(found) != 1 or not isinstance(value := found[0].value, Amount):
        return Mention(0, 0, None, found[0].doubt if found else None)
    unit = _unit(answer, headings) if bare else value.currency
    times = scale(cell.scale) if cell.scale and found[0].is_bare and unit != "%" else 1
    amount = plain(Fraction(str(value.amount)) * times)
    return Mention(0, 0, Amount(amount=amount, currency=unit))


def _unit(answer: Answer, headings: str) -> str | None:
    """The one that its headings name, or else the only currency of the table above it."""
    above = answer.context[: answer.start - answer.context_start]
    is_a_count = pattern(r"\b(?:number of|shares\b|units|employees|tonnes|ratio\b)").search(
        headings
    )
    for text in [headings] if is_a_count else [headings, above]:
        units = {currency(found[0]) for found in pattern(CURRENCY).finditer(text)}
        if len(units := units - ({"%"} if text is above else set())) == 1:
            return units.pop()
    return None
