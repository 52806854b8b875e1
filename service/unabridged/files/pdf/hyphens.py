"""A hyphen at a line's end: the writer's own, as in non-compete, or the typesetter's."""

import re

from unabridged.files.layout.words import WRAP

_BREAK = re.compile(rf"([-‐\xad])(?<=[^\W_].)[\n{WRAP}](?=([^\W_]+))")
_LAST_WORD = re.compile(r"[^\W_]+$")
_PREFIXES = (
    "all anti cross ex full half long multi non one post pre quasi self semi short third well"
)
_CONJUNCTIONS = ("and", "or", "to", "und", "oder", "bzw", "en", "of")  # pre- and post-closing
_ENDING = re.compile(r"\w{0,4}(tion|sion)s?|ments?|ings?|i?ty|ties|[ae]nces?|[ai]?ble|ly|ness|ed")


def join_broken_words(text: str) -> str:
    """The rest of the document decides. Where it doesn't, the hyphen stays."""
    breaks = [(_left(match).lower(), match[2].lower()) for match in _BREAK.finditer(text)]
    if not breaks:
        return text.replace(WRAP, " ")
    unbroken = re.sub(rf"[-‐\xad][\n{WRAP}][^\W_]+", "\0 ", text.lower())
    unbroken = " ".join(set(unbroken.split()))
    words = set(re.findall(r"[^\W_]++(?!\0)", unbroken))
    compounds = set(re.findall(r"(?<![^\W_])([^\W_]++)[-‐](?=([^\W_]+))", unbroken))
    is_typeset = sum(left + right in words for left, right in breaks) > sum(
        pair in compounds for pair in breaks
    )

    def join(match: re.Match[str]) -> str:
        left, right = _left(match).lower(), match[2].lower()
        if not (left[-1] + right[0]).isalpha() or (left, right) in compounds:
            is_typed = True
        elif left + right in words:
            is_typed = False
        elif match[2][0].isupper() and not _left(match).isupper():
            is_typed = True
        elif right in _CONJUNCTIONS:
            return match[0]
        elif match[1] == "\xad" or _ENDING.fullmatch(right):
            is_typed = False
        else:
            are_words = min(len(left), len(right)) > 2 and {left, right} <= words
            is_typed = not is_typeset or are_words or left in _PREFIXES.split()
        return "-" * is_typed

    return _BREAK.sub(join, text).replace(WRAP, " ")


def _left(match: re.Match[str]) -> str:
    return "".join(_LAST_WORD.findall(match.string[max(match.start() - 60, 0) : match.start()]))
