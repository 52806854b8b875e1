"""Formatting that changes what a text says: raised, lowered, struck out or hidden.

A reader wraps such text in marks as it goes, and `resolve` spells the result once its neighbours
are known. The marks are Unicode noncharacters, which exist for a program's own use.
"""

import re
from enum import StrEnum

from unabridged.files.caveats import Caveat, notice


class Look(StrEnum):
    PLAIN = ""
    RAISED = "\ufdd1"
    LOWERED = "\ufdd2"
    STRUCK = "\ufdd3"
    HIDDEN = "\ufdd4"


END = "\ufdd0"
APART = "\ufdd5"  # becomes a space where a number would run into its neighbour
TABLE, _TABLE_END = "\ufdd6", "\ufdd7"  # each becomes a blank line
TAB, LINE_END = "\ufdd9", "\ufdda"  # for a table that has to pass through anydoc
STRUCK_CAVEAT = notice("Struck-out text was left out.")

_MARKS = re.compile("[\ufdd0-\ufdd7]")
_TABLES = re.compile("\ufdd6([^\ufdd6\ufdd7]*)\ufdd7")
_DROPPED = re.compile("((?:[\ufdd3\ufdd4][^\ufdd0]*\ufdd0)+)( ?)")
_SCRIPT = re.compile("([\ufdd1\ufdd2])((?:[^\ufdd0]++|\ufdd0\\1)*+)\ufdd0")  # of one run or several
_TOUCHING = re.compile(r"(?<=\d)\ufdd5++(?=[\w$€£¥])|(?<=[^\W_])\ufdd5++(?=\d)")
_FIGURES = "0123456789+-−–=()"
_SPELLINGS: dict[str, tuple[str, dict[int, int]]] = {
    Look.RAISED: ("^", str.maketrans(_FIGURES, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")),
    Look.LOWERED: ("_", str.maketrans(_FIGURES, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")),
}
# Endings of ordinals and abbreviations, signs, and marks that bring their own brackets.
_AS_WRITTEN = re.compile(
    r"(?i:st|nd|rd|th|er|re|ère|ème|e|o|me|lle)|TM|SM|\W+|(\[[^]]*])+|\([A-Za-z]+\)"
)
_MAX_SCRIPT = 24  # characters; more is small print, not an exponent


def marked(text: str, look: Look) -> str:
    return f"{look}{text}{END}" if look and text else text


def tabled(lines: str) -> str:
    return f"{TABLE}{lines}{_TABLE_END}"


def trimmed(text: str) -> str:
    """Without white space at its ends, but for tabs, which may stand for a table's empty cells."""
    return text.strip(" \r\n\f\xa0") if text.strip() else ""


def resolve(text: str) -> str:
    """The text without its marks: 10⁶, H₂O, 2^n, and nothing of what is struck out or hidden."""
    if not _MARKS.search(text):
        return text
    if len(parts := _TABLES.split(text)) > 1:
        parts[::2] = [resolve(prose).strip() for prose in parts[::2]]
        return "\n\n".join(filter(None, parts))
    if Look.STRUCK in text or Look.HIDDEN in text:
        text = _DROPPED.sub(_drop, text)
    text = _SCRIPT.sub(_spell, text)
    return _MARKS.sub("", _TOUCHING.sub(" ", text) if APART in text else text)


def struck_caveats(text: str) -> list[Caveat]:
    return [STRUCK_CAVEAT] if re.search(rf"{Look.STRUCK}\s*[^\s{END}]", text) else []


def fraction(above: str, below: str) -> str:
    return f"{APART}{grouped(above)}/{grouped(below)}{APART}"


def grouped(term: str) -> str:
    term = term.strip()
    return term if re.fullmatch(r"[\w.,]*|.", term) else f"({term})"


def _drop(match: re.Match[str]) -> str:
    before = match.string[match.start() - 1 : match.start()]
    if not before.strip():
        return ""
    had_space = re.search(rf"{Look.STRUCK}[^{END}]*\s", match[1])
    return match[2] or (" " if had_space and _following(match).isalnum() else "")


def _spell(match: re.Match[str]) -> str:
    sign, figures = _SPELLINGS[match[1]]
    padded = _MARKS.sub("", match[2])
    script = padded.strip()
    if not script or len(script) > _MAX_SCRIPT:
        return f"{APART}{padded}{APART}"
    if not script.strip(f"{_FIGURES} "):
        spelt = script.translate(figures)
    elif (sign == "^" and _AS_WRITTEN.fullmatch(script)) or not script.strip(".,;:"):
        spelt = script
    else:
        is_clear = script.isalnum() and not _following(match).isalnum()
        spelt = f"{sign}{script}" if is_clear else f"{sign}({script})"
    return padded.replace(script, spelt)


def _following(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 1]
