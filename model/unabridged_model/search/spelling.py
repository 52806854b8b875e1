"""What one word, number or code matches: its terms, in which its spelling has no say."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import Stemmer

# Thai, Lao, Myanmar, Khmer, kana, ideographs and Hangul: no space marks where a word ends.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003134f"
)
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents, and Indic scripts with their vowels
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"  # or a digit
ACCENT = re.compile("[\u0300-\u036f]")
STEMMER_VERSION: str = Stemmer.version()

COMMON = frozenset(
    "a an and any are as at be been by can did do does for from has have how i if in is it its may "  # noqa: SIM905
    "must no not of on or shall such that the their there these they this to was were what when "
    "where which who why will with would".split()
)

_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_STEMMERS = {name: Stemmer.Stemmer(name, 0) for name in ("english", *_LANGUAGES.values())}
_STEMMING = threading.Lock()  # a stemmer has state
_SHORT = 3  # letters in a stem that needs no second term
_LONG = 6  # digits from which a number is a code. With fewer, 12-4 would be 124.

_PUNCTUATION = str.maketrans("’．，٫٬\u00a0\u2009\u202f", "'.,.,   ")
_RAISED = "¹²³\u2070-\u2089"  # a footnote's mark, a power or an index
_RUN = re.compile(rf"(\d+(?:[.,' ]\d+)*)|[{_RAISED}]+|(?:(?![\d{_RAISED}]){LETTER})+")
_GROUPED = re.compile(
    r"(?P<units>[1-9]\d{0,2}(?P<mark>[.,' ])\d{3}(?:(?P=mark)\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})"
    r"(?:(?!(?P=mark))[.,](?P<fraction>\d+))?"
)
# With more digits on both sides, a comma divides a list.
_UNGROUPED = re.compile(r"(?!\d{4,},\d{3})(?P<units>\d+)(?:[.,](?P<fraction>\d+))?")


@dataclass(frozen=True)
class Word:
    terms: Sequence[str]  # of the whole. The more of them two words share, the more alike they are.
    parts: Sequence["Word"] = ()
    has_digits: bool = False
    is_joined: bool = False  # of words or numbers that also stand alone

    @classmethod
    def of(cls, text: str) -> "Word":
        if text.isascii() and text.isdigit():
            return cls([text], has_digits=True)
        if text.isascii() and text.isalpha():
            return _letters(text)
        text = text.translate(_PUNCTUATION).casefold().removesuffix("'s")
        runs = _RUN.finditer(text)
        parts = [_number(_plain(x[0])) if x[1] else _letters(x[0]) for x in runs]
        if len(parts) == 1:
            return parts[0]
        whole = squeezed(text)
        if not any(map(str.isdigit, whole)):
            return cls(_letters(whole).terms, parts, is_joined=True)
        if not is_code(whole):
            whole = ".".join(re.findall(r"\d+", _plain(text)))
        return cls([whole], parts, has_digits=True, is_joined=True)

    @property
    def main(self) -> list[str]:
        """One term for each word or number in it."""
        return [x for each in self.parts for x in each.main] if self.is_joined else [self.terms[0]]


def squeezed(text: str) -> str:
    """Without its spaces and punctuation."""
    return re.sub(r"[\W_]", "", _plain(text))


def is_code(squeezed: str) -> bool:
    return len(squeezed) >= _LONG or not squeezed.isdigit()


def _letters(text: str) -> Word:
    """A stem, and the word less its plural, since "contraction" has the stem of "contract"."""
    if not (plain := _plain(text)) or plain in COMMON:
        return Word([plain])
    language = _LANGUAGES.get(unicodedata.name(plain[0], "").partition(" ")[0])
    with _STEMMING:
        given = unicodedata.normalize("NFKC", text) if language else plain
        stem = _plain(_STEMMERS[language or "english"].stemWord(given))
    return Word([stem, f"={plain.removesuffix('s')}"] if len(stem) > _SHORT else [stem])


def _number(text: str) -> Word:
    if not (match := _GROUPED.fullmatch(text) or _UNGROUPED.fullmatch(text)):
        return _numbering(text)
    units, fraction = squeezed(match["units"]), match["fraction"] or ""
    # By value and as written: 8.40 is the amount 8.4, but section 8.10 is not section 8.1.
    terms = [f"={units}.{fraction.rstrip('0')}", f"{units}.{fraction}"]
    is_row = " " in text and " 0" not in text  # these may be the cells of a table
    parts = list(map(_number, text.split())) if is_row else []
    return Word(terms if fraction.strip("0") else [units], parts, has_digits=True)


def _numbering(text: str) -> Word:
    """Such as 12.4.1, which lies in 12.4, or a date, or a list."""
    pieces = re.split(r"\D", text)
    if len(pieces) > 2 and text == ".".join(pieces) and max(map(len, pieces)) < 4:
        outer = (".".join(pieces[:size]) for size in range(2, len(pieces)))
        parts = [Word([each], has_digits=True) for each in outer]
        return Word([text, *filter(is_code, [squeezed(text)])], parts, has_digits=True)
    whole = squeezed(text) if is_code(squeezed(text)) else ".".join(pieces)
    return Word([whole], list(map(_number, pieces)), has_digits=True, is_joined=True)


def _plain(text: str) -> str:
    """In lower case, without accents, and with the digits 0 to 9."""
    if text.isascii():
        return text.lower()
    text = ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)
