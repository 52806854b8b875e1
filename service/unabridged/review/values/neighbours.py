"""The signs and words beside a quantity that may change it."""

from unabridged.review.values.mention import after, before
from unabridged.review.values.quantities import NOT_PLAIN, RATE, Quantity
from unabridged.review.values.units import CURRENCY

EITHER = (
    r"\b(?:greate|less|highe|lowe|large|smalle|longe|shorte|late|earlie|soone)(?:e?r|st) "
    r"(?:to occur )?of\b(?:[^.;]|\.\d)*|\bfirst to occur of\b[^.;]*"
)
WHICHEVER = r"(?:[^.;]|\.\d){0,120}?\bwhichever\b"

# Any other sign that touches a quantity may be part of it.
_SIGN_BEFORE = r"\w\+|\S*[^\s(\[\"“‘':;,=~≈+—•]"
_SIGN_AFTER = (
    r"(?![)\]\[\"”’';:!?*—(]|[,.](?!\d|[Oo]{2})|[-/][a-z]|/-)\S|[^\S\n]?[±×^+]|[^\S\n]\* ?\d"
)
_WORDS_BEFORE = (
    r"\b(?:hal(?:f|ves)|quarter|third|\w+(?<!mon|wor|eng|row)th|fraction|multiple|percentage)s?"
    r"(?: \([^()]*\))? of (?:the )?|(?:\d/\d+|[¼-¾⅐-⅞]|%)\)? of "
    r"|\b(?:twice|thrice|double|triple|treble|(?<!all\s)times|\d*x|dozen|less|\w+dths?|point) "
    r"|\b(?:is|was|were) (?:down|an? (?:net )?(?:loss|deficit|decrease|decline) of) "
    r"|\b(?:multiplied|divided) by |\bplus (?:an? (?:margin|spread) of )?"
    r"|(?:[±×]|\+/-|(?:(?-i:[A-Z])|\bprime|\brate|[\d)%]) ?\+|\d ?\*) ?"
    rf"|(?:\b(?:is|was|were|of|be)|:) [-−–] |{EITHER}"
)
_WORDS_AFTER = (
    rf"{RATE},? (?:plus(?! (?:\w+ ){{0,3}}(?:VAT|GST|tax))|minus|less|times|x|multiplied|divided"
    r"|short of|(?:more|higher|lower|longer|shorter) than|and a (?:half|quarter|few|bit))\b"
    rf"| ?\(?(?:negative(?![-\s]\w)|loss\))|{WHICHEVER}"
)
_AFTER_KIND = {
    "%": rf"{RATE}(?: points?)? (?:above|below|in excess of|(?:over|under) (?:\S+ ){{0,5}}"
    r"(?:prime|base|rate|cost|\w+bor|SOFR|SONIA))\b",
    "sum": rf"{RATE} (?:above|below)\b| ?\((?:\w+ )?{CURRENCY}\)",
    "time": r" ?[(,] ?(?:excluding|exclusive of|not counting|business|working)\b[^.)]*\)?",
}
_OTHER_DOLLAR = r"(?-i:[A-Z][a-z]{3,}(?:an|ese|ic|i)|(?!AND|END|BID|ADD|LTD)[A-Z]{2}D)"
# After a figure, a word may be a scale or a currency that is not known here.
_SHORT_WORDS = (
    "a|an|the|any|all|per|and|or|nor|but|if|who|as|at|by|for|in|of|on|to|up|is|are|was|be|has|had|"
    "may|can|due|net|fee|cap|par|it|its|we|he|she|you|not|no|so|off|out|via|tax|VAT|GST|inc|ex|p|"
    "pa|pcm|one|two|day|new|now|top|our|his|her|pay|buy|did|yet|ago|car|tip|bid|gas|use|law|pro"
)
_STRANGE = (
    rf"(?!(?:{_SHORT_WORDS})\b)[^\W\d_]{{1,3}}\b|(?:mil+(?!e[as])|bil+[ij]|bill\.|tril|quadr|thou"
    r"(?!gh)|taus|grand\b(?! total)|hundred|dozen|cents|arab\b|kharab)\w*|[^\W\x00-\u024f]+"
)


def alone(text: str, found: Quantity) -> Quantity:
    """The same quantity, or a doubt if it is part of something more."""
    start, end = found.start, found.end
    left = before(_SIGN_BEFORE, text, start) or before(_WORDS_BEFORE, text, start)
    if left and before(r"[a-z)]\.", text, start) and after(CURRENCY, text, start):
        left = None  # a sentence's stop, with no space after it
    right = after(rf"{_SIGN_AFTER}|{_WORDS_AFTER}|{_AFTER_KIND[found.kind or '']}", text, end)
    if found.unit == "$":  # Jamaican $5
        left = left or before(rf"\b{_OTHER_DOLLAR} ", text, start)
        right = right or after(rf" {_OTHER_DOLLAR}(?=[,.;)]| in\b)", text, end)
    if not right and found.kind == "sum" and text[end - 1].isdigit():
        is_short = before(r"(?<![\d,])\d{1,3}\.\d", text, end)  # no price is written as $1.4
        right = after(rf"[^\S\t]*\n?(?<!\n\n)[^\S\t\n]*(?:{_STRANGE})", text, end)
        if is_short and not right:
            right = after(rf" (?!(?:{_SHORT_WORDS}|each|from|with)\b)[a-z]+", text, end)
    if not (left or right):
        return found
    rest = right and after(r"\w*", text, right.end())
    return found.doubted(
        text, NOT_PLAIN, left.start() if left else start, rest.end() if rest else end
    )
