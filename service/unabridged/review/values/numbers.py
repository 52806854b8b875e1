"""Numbers in digits and in words, as exact fractions."""

import contextlib
import re
import unicodedata
from fractions import Fraction

from text_to_num import text2num

from unabridged.review.values.mention import pattern

DASH = "[-−–—‐‑~]"
JOIN = r"[-‐‑\s]+"

_WORD = (
    "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|"
    "seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion)"
    r"\b"
)
_AND = r"(?<=hundred) and |(?<=thousand|.million),? (?:and )?"
WORDS = rf"\b{_WORD}(?:(?:{JOIN}|{_AND}){_WORD}){{0,24}}"

_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_PART = rf"\b(?:an?|one|two|three|four|five|seven){JOIN}(?:{'|'.join(_PARTS)})s?\b"
_FRACTION = r"(?:\d{1,2}[/⁄]\d{1,2}(?![\d/])|[¼-¾⅐-⅞])"
SHARE = rf"(?:{_PART}|\bhalf\b|{_FRACTION})"
AND_SHARE = rf"{JOIN}and{JOIN}(?P<share>{SHARE})"
_AND_SHARE = rf"{JOIN}and{JOIN}{SHARE}"
_OF_ONE = r"(?:(?: of)? (?:one|an?|1)\b(?![-.,/]?\d))?"
_DIGITS = r"(?:\d{1,3}(?:[\x20\xa0\u202f'’]\d{3}(?![\d/])){1,6}|\d{1,18})(?:[.,]\d{1,9}){0,6}"
_DECIMALS = rf"point(?:{JOIN}(?:{_WORD}|oh\b|nought\b)){{1,9}}"
NUMBER = (
    rf"(?:{SHARE}{_OF_ONE}|\d{{1,3}}(?:[-\x20\xa0]|(?=[¼-¾⅐-⅞])){_FRACTION}"
    rf"|{_DIGITS}(?:{_AND_SHARE})?|(?<![\w.])\.\d{{1,9}}"
    rf"|\b(?:nought )?{_DECIMALS}|{WORDS}(?:{JOIN}{_DECIMALS}|{_AND_SHARE})?)"
)

_ORDINALS = re.findall(
    r"\w+",
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
)
_NTHS = {word: count for count, word in enumerate(_ORDINALS, 1)}
_NTHS |= {f"twenty{word}": 20 + count for word, count in _NTHS.items() if count < 10}
_NTHS |= {"thirtieth": 30, "thirtyfirst": 31}
_NTH = r"(?<!\d)\d\d?(?!\d)(?: ?(?:s ?t|n ?d|r ?d|t ?h)\b)?"
ORDINAL = (  # up to 31 in words
    rf"(?:{_NTH}|\b(?:(?:twenty|thirty)[-\s]?)?(?:{'|'.join(_ORDINALS)}|thirtieth)"
    rf"(?: ?\({_NTH}\))?)"
)


def ordinal(written: str) -> int:
    """0 if its words and its digits disagree."""
    counts = {int(digits) for digits in re.findall(r"\d+", written)}
    if written[0].isalpha():
        counts.add(_NTHS.get(re.sub(r"\(.*|\W", "", written.lower(), flags=re.DOTALL), 0))
    return counts.pop() if len(counts) == 1 else 0


def number(written: str, *, is_scaled: bool = False) -> Fraction | None:
    """None if it is malformed, or is as open as 1.000, which may be one or a thousand."""
    written = " ".join(re.sub("[‐‑]", "-", written.lower()).replace("⁄", "/").split())
    if written in ("a", "an"):
        return Fraction(1)
    if share := pattern(rf"({SHARE}){_OF_ONE}").fullmatch(written):
        return _fraction(share[1])
    if mixed := pattern(rf"(.+?)(?:{AND_SHARE}|[-\s]?({_FRACTION}))").fullmatch(written):
        whole, part = number(mixed[1]), _fraction(mixed[2] or mixed[3])
        return whole + part if whole and part and whole < 100 else None  # "a million and a half"
    if written[0].isalpha():
        return _of_words(written)
    written = re.sub(r"[^\d.,]", "", written)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", written) and not is_scaled:
        return None
    for group, point, decimals in ((",", ".", "+"), (".", ",", "{1,3}")):
        digits = rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}|\d*)"
        if re.fullmatch(rf"{digits}(?:[{point}]\d{decimals})?", written):
            return Fraction(written.replace(group, "").replace(point, "."))
    return None


def plain(exact: Fraction) -> int | float | None:
    """None for a third, which no decimal spells."""
    if 10**18 % exact.denominator:
        return None
    return int(exact) if exact.denominator == 1 else float(exact)


def _fraction(written: str) -> Fraction | None:
    """Only a proper one in its lowest terms: 24/7 and 30/60 are something else."""
    if len(written) == 1:
        written = unicodedata.normalize("NFKC", written).replace("⁄", "/")
    above, _, below = re.sub(r"[-\s]+", "/", written).rpartition("/")
    parts = int(below) if below.isdigit() else _PARTS.get(below.removesuffix("s"), 0)
    count = number(above or "a")
    return count / parts if count and count < parts == (count / parts).denominator else None


def _of_words(written: str) -> Fraction | None:
    written = re.sub(r"\b(?:oh|nought)\b", "zero", written.replace(",", ""))
    whole, _, decimals = (each.strip(" -") for each in written.partition("point"))
    with contextlib.suppress(ValueError):
        digits, scale = "", 1
        for word in re.findall(r"\w+ty[-\s](?!thou|[mb]il|zero)\w+|\w+", decimals):
            if (own := text2num(word, "en")) >= 100 and digits:
                scale *= own
            elif own >= 100 or scale > 1:
                return None
            else:
                digits += str(own)
        count = text2num(whole or "zero", "en")
        return None if decimals and count >= 1000 else Fraction(f"{count}.{digits or 0}") * scale
    return None
