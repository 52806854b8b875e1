"""The dates, amounts and durations that a text holds, each with its place."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

from dateutil.parser import parserinfo
from text_to_num import text2num

from unabridged_client.schema.reviews import Amount, Duration, Value


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    value: Value | None
    doubt: str | None = None  # why there is no value, or why it may be wrong


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """A space stands for any white space. These are slow to compile, so each waits for its use."""
    return re.compile(source.replace(" ?", r"\s*").replace(" ", r"\s+"), re.IGNORECASE)


def _doubted(match: re.Match[str], why: str) -> Mention:
    return Mention(*match.span(), None, f'"{" ".join(match[0].split())}" {why}.')


# Dates

_CALENDAR = parserinfo()
_MONTH = "|".join(name for names in parserinfo.MONTHS for name in names)
_ORDINALS = re.findall(
    r"\w+",
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
)
_DAYS = {word: day for day, word in enumerate(_ORDINALS, 1)}
_DAYS |= {f"twenty{word}": 20 + day for word, day in _DAYS.items() if day < 10}
_DAYS |= {"thirtieth": 30, "thirtyfirst": 31}
_DAY = (
    r"(?<!\d)\d\d?(?!\d)(?: ?(?:s ?t|n ?d|r ?d|t ?h)\b)?|"
    rf"\b(?:(?:twenty|thirty)[-\s]?)?(?:{'|'.join(_ORDINALS)}|thirtieth)"
)
_GAP = r"[\s,._/-]{0,12}"
_DATE = (
    rf"(?:(?P<before>{_DAY}){_GAP}(?:day )?(?:of{_GAP})?)?(?<![a-z])(?P<month>{_MONTH})(?![a-z])"
    rf"{_GAP}(?:(?:the )?(?P<after>{_DAY}){_GAP})?(?:of )?(?P<year>[12]\d\d\d)(?!\d)"
    rf"|(?<![\d./-])(?P<a>\d{{4}}|\d\d?)(?P<mark>[./-]) ?(?P<b>\d\d?|{_MONTH})(?P=mark) ?"
    r"(?P<c>\d{4}|\d\d?)(?![./-]?\d)"
)


def dates(text: str) -> Iterator[Mention]:
    """As ISO 8601. Nothing is guessed: neither the order of 03/04/2021, nor a missing day."""
    for match in _pattern(_DATE).finditer(text):
        if match["month"]:
            if not (day := match["after"] or match["before"]):
                yield _doubted(match, "has no day")
                continue
            readings = [(int(match["year"]), _CALENDAR.month(match["month"]), _day(day))]
        else:
            a, c = int(match["a"]), int(match["c"])
            b = _CALENDAR.month(match["b"]) or int(match["b"])
            if len(match["a"]) == 4:
                readings = [(a, b, c)]
            elif len(match["c"]) == 4 or (len(match["c"]) == 2 and match["mark"] != "."):
                year = c if c > 99 else c + (1900 if c >= 69 else 2000)  # as POSIX has it
                readings = [(year, b, a), *[(year, a, b)] * match["b"].isdigit()]
            else:  # a clause's number, such as 4.2.10
                continue
        possible = set()
        for year, month, day_number in readings:
            with contextlib.suppress(ValueError):
                possible.add(date(year, month or 0, day_number).isoformat())
        if len(possible) == 1:
            yield Mention(*match.span(), *possible)
        elif possible:
            yield _doubted(match, f"may be {' or '.join(sorted(possible))}")
        elif match["month"]:
            yield _doubted(match, "is not in the calendar")


def _day(written: str) -> int:
    digits = re.sub(r"\D", "", written)
    return int(digits) if digits else _DAYS.get(re.sub(r"\W", "", written.lower()), 0)


# Numbers

_WORD = (
    "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|"
    r"seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion)\b"
)
_HALF = r" and (?:a|one)[-\s]half"
_WORDS = rf"\b{_WORD}(?:(?:[-\s]+|(?<=hundred) and |(?<=thousand|.million),? (?:and )?){_WORD})*"
_DIGITS = r"(?<![\d.,/])(?:\d{1,3}(?:[\x20\xa0\u202f'’]\d{3}(?!\d))+|\d{1,18})(?:[.,]\d{1,9}){0,6}"
_SCALES = {"k": 3, "thousand": 3, "m": 6, "mm": 6, "mn": 6, "million": 6, "bn": 9, "billion": 9}


def _number(written: str, *, is_scaled: bool = False) -> Decimal | None:
    """None if it is malformed, or is as open as 1.000, which may be one or a thousand."""
    if not written[0].isdigit():
        with contextlib.suppress(ValueError):
            return Decimal(text2num(" ".join(written.lower().replace(",", " ").split()), "en"))
        return None
    written = re.sub(r"[^\d.,]", "", written)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", written) and not is_scaled:
        return None
    for group, point in (",.", ".,"):
        whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d+)"
        if re.fullmatch(rf"{whole}(?:[{point}]\d+)?", written):
            return Decimal(written.replace(group, "").replace(point, "."))
    return None


def _plain(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)


# Amounts

_CODES = re.findall(
    r"\w+",
    "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MXN MYR NOK NZD PLN RMB "
    "RUB SAR SEK SGD THB TWD USD ZAR",
)
_CURRENCIES = {
    r"(?:U\.?S\.?D?|United States) ?(?:\$|dollars?)": "USD",
    r"(?:C|CAD?|CDN|Canadian) ?(?:\$|dollars?)": "CAD",
    r"(?:A|AUD?)\$|Australian dollars?": "AUD",
    r"(?:HK|Hong Kong) ?(?:\$|dollars?)": "HKD",
    r"NZ ?\$|New Zealand dollars?": "NZD",
    r"S\$|Singapore dollars?": "SGD",
    r"R\$": "BRL",
    r"€|euros?": "EUR",
    r"£|pounds? sterling|British pounds?": "GBP",
    r"Swiss francs?": "CHF",
    r"(?:Japanese )?yen": "JPY",
    r"yuan|renminbi": "CNY",
    r"₹|Indian rupees?": "INR",
    r"\$|dollars?": "$",
    **{code: code for code in _CODES},
    **dict.fromkeys(("[¥₩₪₽₺]", "pounds?", "francs?", "rupees?", r"Rs\.?", "pesos?")),
    r"%|per ?cent": "%",
}
_CURRENCY = rf"(?:(?<![a-z])|(?=\W))(?:{'|'.join(_CURRENCIES)})(?![a-z])"
_AMOUNT = (
    rf"(?:(?P<minus>(?<![\w.])[-−])?(?P<before>(?!%|per ?cent){_CURRENCY}) ?)?"
    rf"(?P<number>{_DIGITS}|{_WORDS})(?P<half>{_HALF})?(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
    r"(?: and (?P<hundredths>\d\d|no)/100)?"
    rf"(?:\)? ?(?P<after>{_CURRENCY})(?! ?\d)(?: and (?P<cents>\d\d?|{_WORDS}) cents?)?)?"
)


def amounts(text: str) -> Iterator[Mention]:
    """Numbers with a currency or a percent sign. Other numbers are no amounts."""
    for match in _pattern(_AMOUNT).finditer(text):
        if not (named := [_currency(each) for each in match.group("before", "after") if each]):
            continue
        number = _number(match["number"], is_scaled=bool(match["scale"]) or named == ["%"])
        if number is None:
            yield _doubted(match, "can be read as more than one number")
            continue
        number += Decimal("0.5") * bool(match["half"])
        number = number.scaleb(_SCALES.get((match["scale"] or "").lower(), 0))
        number += (_number(match["hundredths"] or match["cents"] or "0") or Decimal()) / 100
        amount = _plain(-number if match["minus"] else number)
        currency = min(named, key=lambda name: name == "$")  # "$5 CAD"
        yield Mention(*match.span(), Amount(amount=amount, currency=currency))


def _currency(written: str) -> str:
    known = (code for form, code in _CURRENCIES.items() if _pattern(form).fullmatch(written))
    return next(known) or written


# Durations

_ARTICLES = {"a": Decimal(1), "an": Decimal(1), "half a": Decimal("0.5"), "half an": Decimal("0.5")}
_DURATION = (
    rf"(?P<number>{_DIGITS}|{_WORDS}|\bhalf an?\b|"
    r"(?<!\bper\s)(?<!\bonce\s)(?<!\btwice\s)\ban?(?=\s))"
    rf"(?P<half>{_HALF})?\)?(?: ?[(\[] ?(?P<again>{_DIGITS}|{_WORDS}) ?[)\]])?[-\s]*"
    r"(?:(?:additional|consecutive|full|further|successive|calendar|contract) )*"
    r"(?P<business>(?:business|working) (?=day))?(?P<unit>hour|day|week|month|year)s?\b"
    r"(?! of \w+,? \d{4})"
)


def durations(text: str) -> Iterator[Mention]:
    for match in _pattern(_DURATION).finditer(text):
        written = " ".join(match["number"].lower().split())
        count = _ARTICLES.get(written) or _number(written)
        if count is not None:
            count += Decimal("0.5") * bool(match["half"])
        if count is None or (match["again"] and _number(match["again"]) != count):
            yield _doubted(match, "can be read as more than one number")
        else:
            unit: Any = "business day" if match["business"] else match["unit"].lower()
            yield Mention(*match.span(), Duration(count=_plain(count), unit=unit))


FINDERS = {"date": dates, "amount": amounts, "duration": durations}
