"""Amounts of money, and percentages."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from unabridged.review.values.mention import Mention, after, before, doubted, pattern
from unabridged.review.values.neighbours import alone
from unabridged.review.values.numbers import plain
from unabridged.review.values.quantities import Quantity, quantities
from unabridged.review.values.units import CURRENCY, scale
from unabridged_client.schema.reviews import Amount

_PREDICATE = r"(?:^|[:\t\n]|\b(?:is|was|are|were|be|been|of|to|at|totall?ed|totals)) ?\( ?"
_OWED = r"\b(?:shall|will|must|pay\w*|paid|fee|price|sum|rent|royalty|deposit)\b[^.\n]*"
_MANY = r"(?:thousand|million|billion|trillion|lakh|crore)s?\b"
_OF_THINGS = rf" of (?!(?:[\w.]+ ){{0,2}}{CURRENCY}(?! ?\d))"
_HEADING = (
    rf"(?:\bin |\( ?)(?:{CURRENCY} ?)?(?P<long>{_MANY}|(?:mln|mio|bn)\b|(?<=\()x ?1,?000\b"
    r"|['’]?000['’]?s?\b(?![.,]\d))"
    rf"(?!{_OF_THINGS})|(?:[$€£¥₹]|{CURRENCY}) ?"
    rf"(?P<short>['’]?000s?\b(?![.,]\d)|(?:k|m|mm|mn|bn|{_MANY})(?=\)|\t|\n))"
)
_ALL = (
    r"(?:^|[\n.:]) ?(?:all )?(?:dollar )?(?:amounts|figures|values|numbers|sums|dollars)"
    r"(?: are)?(?: (?:stated|expressed|shown|given|presented))? "
)
_HEADING_REACH = 4000  # characters
_TOKEN_SUM = 100  # the most that is paid only to make a contract binding
_AND_MORE = r"(?:[^.;$]|\.\d){0,80}\bother (?:\w+ ){0,2}valuable consideration"
_IN_RETURN = r"\bconsideration of (?:[^.;$]{0,60} of )?"
_ACKNOWLEDGED = r"[^.;]{0,300}\b(?:receipt|sufficiency|adequacy)\b[^.;]{0,80}\backnowledge"


def amounts(text: str) -> Iterator[Mention]:
    """Numbers with a currency or a percent sign. Other numbers are no amounts."""
    for each in quantities(text):
        if each.kind != "time":
            found = _unless_a_token(text, alone(text, _in_brackets(text, each)))
            amount = None if found.number is None else plain(found.number)
            value = None if amount is None else Amount(amount=amount, currency=found.unit)
            is_bare = found.kind == "sum" and found.scale == 1 and not found.is_spelt
            yield Mention(found.start, found.end, value, found.doubt, is_bare=is_bare)


def under_heading(text: str, found: Mention) -> Mention:
    """With the scale that words such as "in thousands" give it, where that is clear."""
    if not (found.is_bare and isinstance(found.value, Amount)):
        return found
    start = max(text.rfind("\f", 0, found.start), found.start - _HEADING_REACH, 0)
    rest = after(r"(?:[^\n.]|\.\d){0,200}\n?", text, found.end)
    headings = list(pattern(_HEADING).finditer(text, start, rest.end() if rest else found.end))
    if not headings:
        return found
    heading = next((x for x in reversed(headings) if x.start() < found.start), headings[0])
    if not _governs(text, heading, found):
        said = " ".join(heading[0].strip("(").split())
        return doubted(text, found.start, found.end, f'may come under the words "{said}"')
    amount = Fraction(str(found.value.amount)) * scale(heading["long"] or heading["short"])
    value = found.value.model_copy(update={"amount": plain(amount)})
    return replace(found, value=value, is_bare=False)


def _governs(text: str, heading: re.Match[str], found: Mention) -> bool:
    """It must be a note about sums, with nothing but its own paragraph or a table between."""
    opening = before(r"\([^()]*", text, heading.start() + 1)
    closing = after(r"[^()]{0,100}\)", text, heading.end()) if opening else None
    if not (closing or before(_ALL, text, heading.start())):
        return False
    if opening and pattern(r"\((?:shares|units|\w+ of shares) in").match(text, opening.start()):
        return False
    if heading.start() > found.start:
        return bool(opening and not text[found.end : opening.start()].strip())
    between = text[(closing or heading).end() : found.start]
    own = re.split(r"\n|[.;] ", between)[-1] + re.split(r"\n|[.;] ", text[found.end :][:80])[0]
    is_near = "\t" in own or not re.search(r"\n\s*\n", between)
    return is_near and not pattern(r"\b(?:per|each|a share|par value|EPS|price)\b").search(own)


def _unless_a_token(text: str, found: Quantity) -> Quantity:
    """Ten dollars "and other good and valuable consideration" are nobody's price."""
    if found.kind != "sum" or not 0 < (found.number or 0) <= _TOKEN_SUM:
        return found
    is_recited = before(_IN_RETURN, text, found.start) and after(_ACKNOWLEDGED, text, found.end)
    if not (is_recited or after(_AND_MORE, text, found.end)):
        return found
    why = "may be a token sum, which only makes the contract binding"
    return found.doubted(text, why, found.start, found.end)


def _in_brackets(text: str, found: Quantity) -> Quantity:
    """Brackets make a figure negative where it cannot be left out of its sentence."""
    left, written = before(r"\( ?", text, found.start), text[found.start : found.end]
    right = after(r" ?\)", text, found.end)
    if not (left and (right or written.count(")") > written.count("("))) or not found.number:
        return found
    start, end = left.start(), right.end() if right else found.end
    may_be_negative = found.number > 0 and not (found.is_spelt or before(_OWED, text, start))
    if may_be_negative and before(_PREDICATE, text, found.start):
        return replace(found, start=start, end=end, number=-found.number)
    return found.doubted(text, "is in brackets, so it may be negative", start, end)
