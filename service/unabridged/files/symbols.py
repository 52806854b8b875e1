"""Fonts that show other characters than their codes say: in Symbol, "m" is µ."""

import functools
import re
from collections.abc import Mapping

TICKED, UNTICKED = "☒", "☐"

_PRIVATE = 0xF000  # Windows puts a symbol font's codes here too
_SYMBOL = {
    0x20: " !∀#∃%&∋()*+,-./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
    "‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xA1: "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓"
    "◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
# Boxes, ticks and arrows. The other pictures of these fonts serve as bullets.
_DINGBATS = {
    "wingdings": dict(zip("opqr¨xýþûüJKLßàçèïð", "☐☐☐☐☐☒☒☑✗✓☺😐☹←→←→⇦⇨", strict=True)),
    "wingdings2": dict(zip("£*0OPQRST", "☐☐☐✗✓☒☑☒☒", strict=True)),
    "wingdings3": {},
    "webdings": dict(zip("acr", "✓☐✗", strict=True)),
}


def shown(text: str, font: str | None) -> str:
    """What a text looks like in a font."""
    table = symbol_table(font) if font else None
    return text.translate(table) if table else text


def without_private(text: str) -> str:
    """For codes whose font is not known. Symbol is by far the commonest in running text."""
    return re.sub("[\uf020-\uf0fe]", lambda code: shown(code[0], "Symbol"), text)


@functools.cache
def symbol_table(font: str) -> Mapping[int, str] | None:
    """The characters of a font's codes, or None for an ordinary font."""
    name = re.sub(r"^[a-z]{6}\+|[\s'\"]|(mt)?([-,].*)?$", "", font.lower())
    if name in ("symbol", "standardsymbolsps", "standardsyml", "opensymbol"):
        table = {
            code: char for first, row in _SYMBOL.items() for code, char in enumerate(row, first)
        }
        if name == "opensymbol":  # LibreOffice draws both Symbol and Wingdings with it
            table |= {ord(code): shown(code, "Wingdings") for code in "o§¨Øûüýþ"}
    elif name in _DINGBATS:
        table = {code: _DINGBATS[name].get(chr(code), "•") for code in range(0x21, 0x100)}
        table |= {0x20: " ", 0xA0: " "}
    else:
        return None
    return table | {_PRIVATE + code: char for code, char in table.items()}
