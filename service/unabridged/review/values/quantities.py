"""Every number in a text with its sign, scale and unit, whether or not it is wanted as a value.

Numbers that belong together are joined here, so that no part of an expression passes for the whole.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from unabridged.review.values import units
from unabridged.review.values.mention import after, before, note, pattern
from unabridged.review.values.numbers import (
    AND_SHARE,
    DASH,
    JOIN,
    NUMBER,
    SHARE,
    WORDS,
    number,
    plain,
)
from unabridged.review.values.units import COUNTRY, CURRENCY, SCALE, TIMES

NOT_PLAIN = "is not one plain value"
RATE = r"(?:,? (?:per|an?|each) [a-z]+| p\.a\.|/[a-z]+| annually| monthly)?"

_OPEN = "can be read as more than one number"
_CLIPPED = {"hr": "hour", "wk": "week", "mo": "month", "mth": "month", "yr": "year"}
_TIME = (
    r"(?:(?:additional|consecutive|full|further|successive|calendar|contract) )*"
    r"(?P<business>(?:business|working) (?=day))?"
    rf"(?P<time>minute|hour|day|week|month|year|decade|{'|'.join(_CLIPPED)})s?\b"
    r"(?! of \w+,? \d{4})"
)
_ARTICLE = (
    r"(?<!\bper\s)(?<!\bonce\s)(?<!\btwice\s)(?<!hours\s)(?<!days\s)\ban?"
    rf"(?= {re.sub(r'[?]P<[a-z]+>', '?:', _TIME)})"
)
_QUANTITY = (
    r"(?P<minus>(?<![\w.)%])[-−–]|\b(?:minus|negative) )?"
    rf"(?:(?P<before>(?!%|per ?cent){CURRENCY})[^\S\t]*(?:(?P<inner>[-−–])|(?P<open>\())?)?"
    rf"(?P<number>{NUMBER}|{_ARTICLE})"
    rf"(?P<scale>(?:(?: ?\))?[-\x20\xa0\n]?{SCALE}){{0,2}})"
    r"(?: and (?P<hundredths>\d\d|no|xx)/100(?:ths)?)?(?(open)\)?)"
    rf"(?:(?: ?[)\]])?(?:(?:(?<=Mio|Mrd)\.)?(?:-(?=[a-z])|[^\S\t]*)"
    rf"(?P<after>{CURRENCY})(?![^\S\n\t]?\d)"
    rf"(?: and (?P<cents>\d\d?|no|{WORDS}) cents?)?"
    rf"|(?(before)(?: (?:in )?| ?(?P<aside>\())(?P<place>{CURRENCY}|{COUNTRY})(?![^\S\n\t]?\d)"
    rf"(?(aside)\))|(?:{JOIN})?{_TIME}(?:{AND_SHARE}(?!{JOIN}(?:day|week|month|year)))?)))?"
)

# What may stand between two numbers that make one expression.
_AGAIN = rf"\.?{RATE}(?: only)? ?[(\[] ?(?:(?:in words|say|i\.e\.|that is)[:,]? )?"
_THAT_IS = r",? ?(?:(?:that is|i\.e\.|namely|being|in words)[:,]? )?"
_CLOSED = r"(?: only)?\.? ?[)\]]"
_TOUCHING = r"[^\S\n\t]*\n?[^\S\n\t]*(?:(?:and|&) )?|-odd | (?:comma|dot) "
_RANGE = (
    rf"{RATE}(?: ?{DASH}{{1,3}} ?|/| (?:(?:up )?to(?: as \w+ as)?|through|thru|or|until) "
    r"|,? (?:but|and|nor|or) (?:\w+ ){0,4}(?:(?:more|greater|longer|later) than|exceed\w*|most) "
    r"|,? and (?:a )?maximum (?:of )?)"
)


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    number: Fraction | None  # None if there is a doubt
    unit: str | None  # a currency, "%" or one of `TIMES`
    scale: int = 1  # which the number includes
    is_spelt: bool = False
    doubt: str | None = None

    @property
    def kind(self) -> str | None:
        return self.unit and ("time" if self.unit in TIMES else "%" if self.unit == "%" else "sum")

    def doubted(self, text: str, why: str, start: int, end: int) -> "Quantity":
        """The note quotes `text[start:end]`."""
        return replace(self, number=None, doubt=self.doubt or note(text, start, end, why))


def quantities(text: str) -> Iterator[Quantity]:
    """Those that have a unit."""
    found = [_quantity(text, match) for match in pattern(_QUANTITY).finditer(text)]
    for join in (_restated, _compound):
        joined: list[Quantity] = []
        for each in found:
            if joined and (whole := join(text, joined[-1], each)):
                joined[-1] = whole
            else:
                joined.append(each)
        found = joined
    return (each for each in found if each.unit)


def _quantity(text: str, match: re.Match[str]) -> Quantity:
    start, end = match.span()
    written, scale = match["number"], units.scale(match["scale"])
    named = [units.currency(each) for each in match.group("before", "after", "place") if each]
    unit = units.agreed(named[0], named[-1]) if named else None
    if match["time"]:
        unit = "business day" if match["business"] else match["time"].lower()
        unit = _CLIPPED.get(unit, unit)
    exact = number(written, is_scaled=scale > 1 or unit == "%")
    own = Quantity(start, end, exact, unit or next(iter(named), None), scale, written[0].isalpha())
    share = number(match["share"]) if match["share"] else Fraction()
    is_negative = any(match.group("minus", "inner", "open"))
    if exact is None or share is None or _is_open(text, match, exact):
        return own.doubted(text, _OPEN, start, end)
    if named and not unit:
        return own.doubted(text, "has two currencies", start, end)
    cents = number(match["hundredths"] or match["cents"] or "0") or Fraction()
    exact = exact * scale + cents / 100 + share
    if plain(exact) is None:
        return own.doubted(text, "is no exact decimal", start, end)
    return replace(own, number=-exact if is_negative else exact)


def _is_open(text: str, match: re.Match[str], exact: Fraction) -> bool:
    start, written = match.start(), match["number"]
    is_a_bullet = (
        match["minus"] and match[0] != text and before(r"(?:^|\n)[\x20\xa0]*", text, start)
    )
    return bool(
        is_a_bullet
        or (match["open"] and (")" not in match[0] or before(rf"{WORDS} ?", text, start)))
        or (match["time"] and (match["minus"] or match["scale"]))
        or (match["time"] and "/" in written and exact < 1 and match[0][-1] in "sS")  # 3/4 days
        or (match["after"] == "%" and re.fullmatch(r"[1-9],\d{3}", written))
        or (after(r"hund|thou|[mb]il", written, 0) and not before(r"\ba ", text, start))
        or ("CR" in match["scale"] and not after("₹|INR|Rs", match["before"] or "", 0))  # credit
    )


def _restated(text: str, first: Quantity, second: Quantity) -> Quantity | None:
    """As in "thirty (30) days". Words and digits must agree."""
    between = text[first.end : second.start]
    is_a_pair = first.is_spelt != second.is_spelt
    closed = after(_CLOSED, text, second.end)
    is_closed = closed or re.search(r"[)\]]", text[second.start : second.end])
    if first.unit and second.unit and first.kind != second.kind:
        return None
    is_said_twice = is_a_pair and first.kind and first.kind == second.kind
    if pattern(_AGAIN).fullmatch(between) and (is_closed or is_said_twice):
        if not (is_a_pair or second.unit) or (not first.unit and "\t" in between):
            return None  # a footnote, an item's number, or the next cell
        end = closed.end() if closed else second.end
    elif is_said_twice and first.kind != "time" and pattern(_THAT_IS).fullmatch(between):
        end = second.end
    else:
        return None
    unit = first.unit or second.unit
    numbers = [first.number, second.number]
    if {first.unit, second.unit} == {"year", "month"}:
        numbers = [x.number and x.number * (12 if x.unit == "year" else 1) for x in (first, second)]
    elif first.unit and second.unit:
        unit = units.agreed(first.unit, second.unit)
        if not unit and first.kind == "sum" and not is_a_pair:
            return None  # the same sum in another currency
    elif not first.unit and first.number and first.number * second.scale == second.number:
        first, numbers = replace(first, number=second.number), [second.number] * 2
    whole = replace(first, end=end, unit=unit or first.unit, is_spelt=True)
    if second.doubt:
        return replace(whole, number=None, doubt=second.doubt)
    if (unit is None and whole.unit) or numbers[0] != numbers[1]:
        return whole.doubted(text, _OPEN, first.start, end)
    return whole


def _compound(text: str, first: Quantity, second: Quantity) -> Quantity | None:
    """Years and months add up. Any other sum, a range and a share of a sum have no value."""
    between = text[first.end : second.start]
    whole = replace(first, end=second.end, unit=first.unit or second.unit)

    def is_between(source: str) -> bool:
        return bool(pattern(source).fullmatch(between))

    if first.kind == second.kind == "time" and is_between(",? ?(?:and )?"):
        months = second.number if (first.unit, second.unit) == ("year", "month") else None
        if first.number and months and months < 12:
            return replace(whole, number=12 * first.number + months, unit="month")
    elif first.unit and second.unit and first.kind != second.kind:
        if not (first.kind == "%" and second.kind == "sum" and is_between(" of ")):
            return None
    elif not (
        is_between(_RANGE)
        or (is_between(rf"{RATE} and ") and before("between ", text, first.start))
        or (is_between(",? ?") and text.startswith("00", second.start))  # as in 1, 000
        or _may_be_cut(text, first, second)
        or _may_add_up(between, first, second)
        or (is_between(_TOUCHING) and _may_be_one(text, first, second))
    ):
        return None
    return replace(whole, doubt=None).doubted(text, NOT_PLAIN, first.start, second.end)


def _may_be_cut(text: str, first: Quantity, second: Quantity) -> bool:
    """At a space beside its point or comma, as in "4. 5%", "4, 5%" and "$1 .5 million"."""
    if second.is_spelt or not text[first.end - 1].isdigit():
        return False
    if not re.compile(r"(?:[^\S\n\t]?[.,]\s|[^\S\n\t][.,])\d").match(text, first.end):
        return False
    if second.start > first.end + 3 or (first.unit and second.unit and first.kind != "sum"):
        return False
    if first.unit:  # or else the next clause's number follows a sum: "$500. 6. Notices"
        return bool(second.unit or second.scale > 1 or after(r" (?-i:[a-z])", text, second.end))
    is_a_year = before(r"\b(?:19|20)\d\d", text, first.end)
    is_a_label = before(r"\b(?:section|clause|article|schedule|tier) [\d.]+", text, first.end)
    return not (is_a_year or is_a_label or before(r"(?:^|\n)[^\S\n]*[\d.]+", text, first.end))


def _may_add_up(between: str, first: Quantity, second: Quantity) -> bool:
    """As in "$5 million and $200,000", which may be one sum or two."""
    is_joined = pattern(",? (?:and|&|plus) ").fullmatch(between)
    is_smaller = (second.number or 0) < (first.number or 0)
    return bool(is_joined and is_smaller and first.kind == second.kind == "sum")


def _may_be_one(text: str, first: Quantity, second: Quantity) -> bool:
    """Of two that stand side by side, as in "2 crore 50 lakh" but not "in 2021 $250"."""
    if "\n" in text[first.end : second.start] and not (
        first.is_spelt or after(SHARE, text, second.start) or second.scale > 1
    ):
        return False
    if first.unit:
        is_joined = bool(text[first.end : second.start].strip())
        return not second.unit and (
            second.scale > 1 or (second.is_spelt and not is_joined and second.number != 1)
        )
    is_a_label = before(r"(?:^|\n|\. ) ?\d+(?:\.\d+)+", text, first.end) and second.is_spelt
    is_a_count = second.kind == "time" and after(" (?:renewal )?(?:term|period)", text, second.end)
    return not (is_a_label or is_a_count or after(CURRENCY, text, second.start))
