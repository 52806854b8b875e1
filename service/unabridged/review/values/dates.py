"""Dates, as ISO 8601. Nothing is guessed: neither the order of 03/04/2021, nor a missing day."""

import calendar
import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from dateutil.parser import parserinfo

from unabridged.review.values.mention import Mention, after, before, doubted, pattern
from unabridged.review.values.numbers import DASH, ORDINAL, WORDS, number, ordinal
from unabridged.review.values.relative import in_context

TO = rf"(?: ?{DASH} ?|,? (?:to|through|until|till) )(?:the )?"

_CALENDAR = parserinfo()
_MONTH = "|".join(name for names in parserinfo.MONTHS for name in names)
_WEEKDAY = "|".join(name for names in parserinfo.WEEKDAYS for name in names)
_GAP = r"[\s,._/-]{0,12}"
_YEAR = rf"[12]\d\d\d(?!\d)|(?=(?:one|two) thousand|nineteen|twenty[-\s]+\w){WORDS}"
_DATE = (
    rf"(?:(?P<before>{ORDINAL}|\blast(?= day)){_GAP}(?:day )?(?:of{_GAP})?(?:the month of )?)?"
    rf"(?<![a-z])(?P<month>{_MONTH})(?![a-z])"
    rf"{_GAP}(?:(?:the )?(?P<after>{ORDINAL})(?:{TO}(?P<last>{ORDINAL}))?{_GAP})?"
    rf"(?:of |in the year (?:of our Lord,? )?|A\.?D\.? )?(?P<year>{_YEAR})"
    r"(?: \((?P<again>\d{4})\))?"
    rf"|(?<![\d./-])(?P<a>\d{{4}}|\d\d?)(?P<mark>[./-]) ?(?P<b>\d\d?|{_MONTH})(?P=mark) ?"
    r"(?P<c>\d{4}|\d\d?)(?![./-]?\d)"
)
_EARLIER = (
    rf"(?:\b(?P<m>{_MONTH})\.? )?(?<![\d./-])(?P<day>{ORDINAL})(?: (?:of )?(?P<n>{_MONTH}))?"
    rf"(?:(?P<to>{TO})| ?[/&] ?| (?:and|or) (?:the )?)"
)
_OTHER_YEAR = rf"(?: or |[-/])\d\d(?:\d\d)?\b(?![-/.\s]*(?:\d|{_MONTH}))"

_Reading = tuple[int, int | None, int]  # year, month, day


def dates(text: str) -> Iterator[Mention]:
    end = 0
    for match in pattern(_DATE).finditer(text):
        if found := (_spelt if match["month"] else _in_digits)(text, match):
            yield _checked(text, found, end) if isinstance(found.value, str) else found
            end = match.end()


def _spelt(text: str, match: re.Match[str]) -> Mention:
    start, end = match.span()
    if not (day := match["after"] or match["before"]):
        return doubted(text, start, end, "has no day")
    year, month = _year(match["year"]), _CALENDAR.month(match["month"]) or 1
    if int(match["again"] or year) != year:
        return doubted(text, start, end, "has two years")
    own = (
        year,
        month,
        calendar.monthrange(year, month)[1] if day.lower() == "last" else ordinal(day),
    )
    first = before(_EARLIER, text, start)
    if first and (named := first["m"] or first["n"] or (match["before"] and match["month"])):
        opening = year, _CALENDAR.month(named), ordinal(first["day"])
        return _period(text, first.start(), end, *[opening, own] * bool(first["to"]))
    if match["last"]:
        return _period(text, start, end, own, (year, month, ordinal(match["last"])))
    iso = _iso(own)
    return Mention(start, end, iso) if iso else doubted(text, start, end, "is not in the calendar")


def _in_digits(text: str, match: re.Match[str]) -> Mention | None:
    a, c = int(match["a"]), int(match["c"])
    b = _CALENDAR.month(match["b"]) or int(match["b"])
    if len(match["a"]) == 4:
        readings = [(a, b, c)]
    elif len(match["c"]) == 4 or (len(match["c"]) == 2 and match["mark"] != "."):
        year = c if c > 99 else c + (1900 if c >= 69 else 2000)  # as POSIX has it
        readings = [(year, b, a), *[(year, a, b)] * match["b"].isdigit()]
    else:  # a clause's number, such as 4.2.10
        return None
    possible = sorted(set(filter(None, map(_iso, readings))))
    if possible[1:]:
        return doubted(text, *match.span(), f"may be {' or '.join(possible)}")
    return Mention(*match.span(), possible[0]) if possible else None


def _period(text: str, start: int, end: int, *days: _Reading) -> Mention:
    first, last = map(_iso, days) if days else (None, None)
    period = (first, last) if first and last and first < last else None
    return replace(doubted(text, start, end, "is more than one day"), period=period)


def _checked(text: str, found: Mention, origin: int) -> Mention:
    """`origin` is the end of the date before it."""
    day, start = date.fromisoformat(str(found.value)), found.start
    if other := after(_OTHER_YEAR, text, found.end):
        return doubted(text, start, other.end(), "has two years")
    if named := before(rf"\b({_WEEKDAY})\.?,? (?:the )?", text, start):
        if _CALENDAR.weekday(named[1]) != day.weekday():
            return doubted(text, named.start(), found.end, "names a weekday that does not fit")
        start = named.start()
    own = in_context(text[origin : found.end + 200], start - origin, found.end - origin, day)
    return replace(own, start=origin + own.start, end=found.end)


def _iso(reading: _Reading) -> str | None:
    with contextlib.suppress(ValueError):
        return date(reading[0], reading[1] or 0, reading[2]).isoformat()
    return None


def _year(written: str) -> int:
    """It may be "two thousand and five", or "nineteen ninety-nine". 0 if it is neither."""
    century, *rest = re.split(r"[-\s]+", written, maxsplit=1)
    year = number(written) or 0
    if year < 100 and rest and 10 <= (own := number(rest[0]) or 0) < 100:
        year = 100 * (number(century) or 0) + own
    return int(year) if 1000 <= year < 3000 else 0
