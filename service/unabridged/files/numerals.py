"""The numbers of list items and notes, by the names that Word and CSS give their styles."""

_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_CHINESE = " 一二三四五六七八九"


def numeral(number: int, style: str) -> str:
    """4 in "lowerRoman" or "lower-roman" is "iv". A style that is not known gives digits."""
    style = style.lower().replace("-", "").replace("_", "")
    text = _spelt(number, style.removeprefix("lower").removeprefix("upper"))
    return text.upper() if style.startswith("upper") else text


def _spelt(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not 0 < number < 4000:
        return str(number)
    tens, units = divmod(number, 10)
    match style:
        case "roman":
            value = next(value for value in _ROMAN if value <= number)
            return _ROMAN[value] + (_spelt(number - value, style) if number > value else "")
        case "letter":  # Word goes on aa, bb
            return chr(97 + (number - 1) % 26) * ((number + 25) // 26)
        case "alpha" | "latin":  # browsers go on aa, ab
            rest, last = divmod(number - 1, 26)
            return (_spelt(rest, style) if rest else "") + chr(97 + last)
        case "decimalzero" | "decimalleadingzero":
            return f"{number:02}"
        case "ordinal":
            ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if tens % 10 == 1 else units, "th")
            return f"{number}{ending}"
        case "cardinaltext" | "ordinaltext" if number < 100:
            return _in_words(number, is_ordinal=style == "ordinaltext").capitalize()
        case "chicago":
            return "*†‡§"[(number - 1) % 4] * ((number + 3) // 4)
        case "decimalenclosedcircle" | "decimalenclosedcirclechinese" if number <= 20:
            return chr(0x245F + number)
        case _ if "counting" in style and number < 100:  # Chinese and Japanese
            return f"{_CHINESE[tens * (tens > 1)]}{'十' * (tens > 0)}{_CHINESE[units]}".strip()
    return str(number)


def _in_words(number: int, *, is_ordinal: bool) -> str:
    small, (tens, units) = _SMALL.split(), divmod(number, 10)
    words = (
        [small[number]] if tens < 2 else [_TENS.split()[tens - 2], *[small[units]] * (units > 0)]
    )
    if is_ordinal:
        words[-1] = _ORDINALS.get(words[-1]) or f"{words[-1]}th".replace("yth", "ieth")
    return "-".join(words)
