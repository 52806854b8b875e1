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
from unabridged_model.text.scales import PERHAPS
from unabridged_model.text.tables import is_figure

_BARE = re.compile(r"(\(|[-−–])?\s*([\d.,'’\s]*\d)\s*(?(1)\)?)")
_BORDER = re.compile(r"[\t|;]|,(?!\d{3}(?!\d))")
_COUNT = r"\b(?:number of|shares\b|units|employees|headcount|quantity|qty\b|tonnes|ratio\b)"
_UNIT = r"\((?:in )?((?:business )?(?:hour|day|week|month|year)s)\)|\bin ((?:day|month|year)s)\b"


def value_of_cell(field: Field, answer: Answer) -> Mention:
    cell = answer.table_cell
    assert cell
    headings, text = f"{cell.row}; {cell.column}", cell.text
    if field.type == "amount":  # the rate in "6.5% notes" is no unit
        return _amount(answer, re.sub(r"\d ?%", "", headings))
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
    words = cell.scale if found[0].is_bare and unit != "%" else None
    times = scale(_spaced(words)) if words else 1
    if words and (times == 1 or words.startswith(PERHAPS)):
        doubt = f'"{cell.text}" may come under the words "{words.removeprefix(PERHAPS)}".'
        return Mention(0, 0, None, doubt)
    amount = plain(Fraction(str(value.amount)) * times)
    return Mention(0, 0, None if amount is None else Amount(amount=amount, currency=unit))


def _spaced(words: str) -> str:
    """With the scale apart from the currency, as it is not in "USDm", "kEUR" or "TEUR"."""
    words = re.sub(r"\bT(?=[A-Z]{3}\b|€)", "k", re.sub(r"\bx ?1[,.]?000", "k", words))
    words = re.sub(r"(?<=[$€£¥₹])(?=[A-Za-z])", " ", words)
    return re.sub(r"\b([kKmM]?)([A-Z]{3})(k|m|mn|bn|000s?|)\b", r"\1 \2 \3", words)


def _unit(answer: Answer, headings: str) -> str | None:
    """The one that its headings or its row name, or else the only currency of the table above."""
    at = answer.start - answer.context_start
    *lines, left = answer.context[:at].split("\n")
    row = _BORDER.split(left + answer.context[at:])
    stated = " ".join(x for x in row if pattern(rf" ?{CURRENCY}[a-z]{{0,2}} ?").fullmatch(x))
    # A sum in another column says nothing about this one.
    number = len(_BORDER.findall(left))
    cells = ((n, x) for line in lines for n, x in enumerate(_BORDER.split(line)))
    above = "\n".join(x for n, x in cells if n == number or not is_figure(x.strip()))
    for text in [headings] if pattern(_COUNT).search(headings) else [headings, stated, above]:
        units = {currency(found[0]) for found in pattern(CURRENCY).finditer(_spaced(text))}
        if len(units := units - ({"%"} if text is above else set())) == 1:
            return units.pop()
    return None
