"""The words and signs for currencies, scales and units of time."""

import re

from unabridged.review.values.mention import pattern

TIMES = "minute", "hour", "day", "business day", "week", "month", "year", "decade"

_CODES = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JMD|"
    "JPY|KES|KRW|KWD|LKR|MXN|MYR|NGN|NOK|NZD|PKR|PLN|QAR|RMB|RUB|SAR|SEK|SGD|THB|TTD|TWD|UAH|USD|"
    "VND|XAF|XOF|ZAR|(?-i:COP|MAD|PEN|PHP|RON|TRY)"
)
_DOLLARS = {  # what may stand before "$" or "dollars", or after the amount
    "USD": r"U\.? ?S\.?|United States|American",
    "CAD": r"CDN\.?|Canadian",
    "AUD": "Australian",
    "HKD": "HK|Hong Kong",
    "NZD": "NZ|New Zealand",
    "SGD": "Singapore",
    "TWD": "NTD?|(?:New )?Taiwan",
}
_CURRENCIES = {
    **{rf"(?:{names})(?: ?\$| dollars?)": code for code, names in _DOLLARS.items()},
    rf"(?:{_CODES})[^\S\t]?[$£€¥]": "",  # the code itself
    r"U\.S\.D\.?": "USD",
    r"(?:C|CA|Can)\$": "CAD",
    r"(?:A|AU)\$": "AUD",
    r"(?:S|SG)\$": "SGD",
    r"R\$": "BRL",
    r"(?:MX|Mex)\$|Mexican pesos?": "MXN",
    r"€|euros?": "EUR",
    r"£|pounds? sterling|British pounds?": "GBP",
    r"Swiss francs?": "CHF",
    r"JP¥|(?:Japanese )?yen": "JPY",
    r"CN¥|yuan|renminbi": "CNY",
    r"₹|Indian rupees?": "INR",
    r"\$|dollars?": "$",
    _CODES: "",
    r"[¥₩₪₽₺]|pounds?|francs?|rupees?|Rs\.?|pesos?": None,  # as it is written
    r"%|per ?cent(?:um)?": "%",
}
# What a word that names no country may turn out to be.
_KINDS = {
    "$": r"\w\wD|MXN|BRL|ARS|CLP|COP|pesos?",
    "pound": "GBP|EGP",
    "franc": "CHF",
    "rupee": r"INR|PKR|LKR|Rs\.?",
    "Rs": "INR|PKR|LKR",
    "¥": "JPY|CNY|RMB",
}
_SCALES = {
    "k|thousands?|000s?|x?1000": 3,
    "lakhs?|lacs?": 5,
    "m|mm|mn|mln|mil|mio|millions?": 6,
    "cr|crores?": 7,
    "b|bn|bln|bil|mrd|billions?": 9,
    "t|tn|trn|trillions?": 12,
}

CURRENCY = rf"(?:(?<![a-z])|(?=\W))(?:{'|'.join(_CURRENCIES)})(?![a-z])"
COUNTRY = rf"(?:{'|'.join(_DOLLARS.values())})(?![a-z])"
SCALE = rf"(?![01x]|(?<=\s)t\b)(?:{'|'.join(_SCALES)})\b(?![-&.]\w)"


def currency(written: str) -> str:
    for form, code in _CURRENCIES.items():
        if pattern(form).fullmatch(written):
            return written if code is None else code or written[:3].upper()
    return next(code for code, form in _DOLLARS.items() if pattern(form).fullmatch(written))


def agreed(one: str, other: str) -> str | None:
    """The more exact of two names for one unit, as in "$5 CAD". None if they are two units."""
    for loose, exact in ((one, other), (other, one)):
        kinds = (own for name, own in _KINDS.items() if loose.lower().startswith(name.lower()))
        if loose == exact or pattern(next(kinds, "")).fullmatch(exact):
            return exact
    return None


def scale(written: str) -> int:
    """Of words such as "thousand million"."""
    words = re.findall(r"\w+", written)
    powers = (n for word in words for form, n in _SCALES.items() if pattern(form).fullmatch(word))
    return int(10 ** sum(powers))
