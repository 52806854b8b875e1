"""Words such as "in thousands", and whether they hold for a table's figure."""

import re
from collections.abc import Sequence

PERHAPS = "perhaps "  # before a scale that may not hold

_LONG = r"(?:hundred|thousand|[mb]illion|trillion|lakh|lac|crore)"
_SHORT = r"(?:mm|mn|mln|mio|bn|mrd)"
_CODE = "(?:USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|CZK|JPY|CNY|RMB|INR|CAD|AUD|HKD|SGD|BRL|ZAR)"
_SIGN = rf"(?:[$€£¥₹]|\b{_CODE}|\bRs\.?)"
_NO_THINGS = (
    rf"(?! of (?!(?:[\w.]+ ){{0,2}}(?:{_SIGN}|[A-Z]{{3}}\b|(?i:dollar|euro|pound|yen|yuan|renminbi"
    r"|franc|rupee|peso|kron|rea[il]|rand|won|share|unit|ton|barrel))))"
)
SCALE = re.compile(
    rf"(?i:\bin (?:[a-z]{{0,2}}[$€£¥₹] ?|[a-z]{{3}} |rs\.? )?(?:{_LONG}s?|{_SHORT}|['’]?000s?)\b)"
    rf"(?![.,]\d){_NO_THINGS}"
    rf"|(?:{_SIGN}|\b[A-Z]{{3}}\b)\s?(?:['’]?000s?|(?i:{_LONG}s?|{_SHORT}|[mk]))\b(?![.,]\d)"
    rf"|{_SIGN}\s?(?i:b|cr)\b|\b(?:[kKmMT]|(?i:{_LONG}s?|{_SHORT})\.? )(?:{_CODE}\b|[$€£])(?! ?\d)"
    r"|(?<![\d,.])['’(]000['’]?s?\b|\bx ?1[,.]?000\b(?![.,]\d)"
    rf"|(?im:(?:^|(?<=\()|(?<=, )){_LONG}s\b(?= of |[,)]|\s*$)){_NO_THINGS}"
)
_AFTER_NUMBER = re.compile(r"(?<!19\d|20\d)\d ?\Z")  # but for a year
_GOES_ON = re.compile(  # as a sentence would, which is no note: "in millions more"
    r" (?!(?:of|except|excluding|other|unless|and|but|for|as|at|dollars|euros?|yen)\b)[a-z]"
)
_EXCEPT = re.compile(r"(?i)\b(?:except|excluding|other than)\b[^)\n]*")
_PERCENT = re.compile(r"(?i)(?<!\d)(?<!\d )%|(?<!\d )\bper ?cent")
_EACH = re.compile(r"(?i)\bper (?:\w+ ){0,2}(?:share|unit|ads)|\b(?:eps|ratio|price|rate|yield)\b")
_SHARES = re.compile(r"(?i)\bshares\b")
_COUNT = re.compile(r"(?i)\b(?:number of|employees|headcount|staff|quantity|days sales|years of)\b")


def last_note(text: str) -> str:
    """The last words that give a scale, up to the end of what they except. Empty if none do."""
    asides = [x.span() for x in _EXCEPT.finditer(text)]
    for found in reversed(list(SCALE.finditer(text))):
        is_excepted = any(start <= found.start() < end for start, end in asides)
        if not (is_excepted or _AFTER_NUMBER.search(text, found.start() - 2, found.start())):
            note = re.split(r"\n|(?<=[a-z]{3})\. ", text[found.start() :])[0]
            return PERHAPS * bool(_GOES_ON.match(text, found.end())) + note
    return ""


def scale_of(figure: str, headings: Sequence[str], note: str) -> str | None:
    """`headings` are its own, the nearest first. `note` is about its whole table."""
    general = found[0] if (found := SCALE.search(note.removeprefix(PERHAPS))) else None
    nearest = SCALE.search("\n".join([*headings, note]))
    doubted = nearest and PERHAPS + nearest[0]
    for words in headings:
        if own := SCALE.search(last_note(words).removeprefix(PERHAPS)):
            return own[0]
        if _PERCENT.search(words):
            return None
        if _SHARES.search(words) and not re.search(r"[$€£¥₹]|\.\d\d", figure):
            excepted = " ".join(_EXCEPT.findall(note))
            if re.search(r"(?i)(?<!per[ -])\bshares?\b", excepted):
                return PERHAPS + own[0] if (own := SCALE.search(excepted)) else doubted
        elif _EACH.search(words):
            return None if re.search(r"[.,]\d\d\b|(?<![\d,])\d\d?[.,]\d\b", figure) else doubted
        elif _COUNT.search(words) and not re.search(r"[$€£¥₹]", figure):
            return doubted
    return doubted if note.startswith(PERHAPS) else general
