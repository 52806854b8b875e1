"""A day that is counted from a date, such as "the third anniversary of 14 May 2031"."""

from dataclasses import replace
from datetime import date
from fractions import Fraction

from dateutil.relativedelta import relativedelta

from unabridged.review.values.mention import Mention, after, before, doubted
from unabridged.review.values.neighbours import EITHER, WHICHEVER, alone
from unabridged.review.values.numbers import ORDINAL, ordinal
from unabridged.review.values.quantities import quantities

STARTS = r"\b(?:start|begin|commenc|open|effective)"
ENDS = r"\b(?:end|expir|finish|clos|terminat)"

_LINK = (
    r"(?: (?:immediately|next))? (?:after|following|subsequent to|(?P<from>from)"
    r"|(?P<back>before|prior to|preceding)) (?:the )?"
)
_ANNIVERSARY = r" anniversary (?:date )?of (?:the )?"
_UNIT = r"\b(?:(?:day|week|fortnight|month|quarter|year)s?|\w{3,6}day|anniversary|eve)\b"
# With these, a length of time is a bound or a period, and leads to no one day.
_SPAN = r"\b(?:within|than|least|most|to|of|for|in|during|about|around|first|last|the|each|every) "
_POINT = rf"(?:{STARTS}\w*|{ENDS}\w*|\b(?:due|payable|on|until|(?:that|which) is|falling)) "
# After these a date means itself, although a unit of time stands in its phrase.
_ITSELF = (
    rf"(?<!week\s)(?:(?:{STARTS}|{ENDS})\w*(?: (?:on|as of|as at|from|with|at))?(?: or about)?"
    r"|\b(?:until|till|through|to|on|as of|dated|is|was|be|by|this|on the day of)|:)"
    r" (?:the |this )?"
)
_BEFORE = (
    r"(?<!\bor\s)(?<!\band\s)\b(?:after|before|following|preceding|prior to|subsequent to|ahead of"
    rf"|in advance of) (?:the )?|{EITHER}"
    rf"|(?:\banniversary of|{_UNIT}\)?['’]? (?:\w+ly |next )?(?:after|before|following|preceding"
    rf"|prior to|subsequent to|from))\b(?:(?!\b(?:and|until)\b)[^;.]){{0,60}}"
)
_AFTER = (
    rf",? (?:plus|minus|less|or,? (?:\w+ ){{0,2}}(?:later|earlier))\b| ?\+|{WHICHEVER}"
    r"|,? or (?:on|upon|when|such)\b"
    rf"|[^.;]{{0,60}}?{_UNIT} (?:later|earlier)\b(?! than)"
)
_MAX_COUNT = 1000
_REACH = 120  # characters


def in_context(text: str, start: int, end: int, day: date) -> Mention:
    """The day that is meant where `text[start:end]` names this one."""
    anchor, written = start, day
    while step := _step(text, start):
        moved = day + step[1] if 1000 < day.year < 8000 else day
        if moved == day or (moved.day != day.day and not step[1].days):  # there is no 31 April
            break
        start, day = step[0], moved
    left, right = before(_BEFORE, text, start), after(_AFTER, text, end)
    if not before(_ITSELF, text, start):
        left = left or before(rf"{_UNIT}[^,;.()\n]{{0,40}}", text, start)
    if left or right:
        span = left.start() if left else start, right.end() if right else end
        is_a_period = not right and before(rf"\b(?:for|of) [^,;.]*{_UNIT} from ", text, anchor)
        period = (written.isoformat(), None) if is_a_period else None
        found = doubted(text, *span, "may mean another day")
        return replace(found, start=span[0] if is_a_period else start, end=end, period=period)
    # If something ends so long after a date, a question about its start does not ask for that day.
    is_an_end = start < anchor and before(rf"{ENDS}\w* (?:\w+ ){{0,5}}", text, start)
    iso = day.isoformat()
    return Mention(start, end, iso, period=(None, iso) if is_an_end else None)


def _step(text: str, end: int) -> tuple[int, relativedelta] | None:
    """Such as "thirty days after", with its start."""
    if yearly := before(rf"(?:^|\bthe |\bits )({ORDINAL}){_ANNIVERSARY}", text, end):
        return yearly.start(), relativedelta(years=ordinal(yearly[1]))
    if link := before(_ANNIVERSARY, text, end):
        return _length(text, link.start(), 1)
    if not (link := before(_LINK, text, end)):
        return None
    sign = -1 if link["back"] else 1
    if nth := before(rf"(?<!\bto\s)\bthe (?:({ORDINAL}) )?(?:calendar )?day", text, link.start()):
        return nth.start(), relativedelta(days=sign * ordinal(nth[1] or "1"))
    if (step := _length(text, link.start(), sign)) and not before(_SPAN, text, step[0]):
        return step if not link["from"] or before(_POINT, text, step[0]) else None
    return None


def _length(text: str, end: int, sign: int) -> tuple[int, relativedelta] | None:
    origin = max(end - _REACH, 0)
    near = text[origin:end]
    for each in quantities(near):
        if each.end == len(near) and each.unit in ("day", "week", "month", "year"):
            count, unit = alone(near, each).number or Fraction(), each.unit
            if unit == "year":
                count, unit = 12 * count, "month"
            if count.denominator == 1 and 0 < count < _MAX_COUNT:
                delta = relativedelta(**{f"{unit}s": sign * int(count)})
                return origin + each.start, delta
    return None
