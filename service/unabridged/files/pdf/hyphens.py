"""A hyphen at a line's end: the writer's own, as in non-compete, or the typesetter's."""

import re

_BREAK = re.compile(r"(?<![^\W_])([^\W_]++)([-‐\xad])\n(?=([^\W_]+))")
_PREFIXES = (
    "all anti cross ex full half long multi non one post pre quasi self semi short third well"
)
_CONJUNCTIONS = ("and", "or", "to", "und", "oder", "bzw", "en", "of")  # pre- and post-closing
_ENDING = re.compile(r"\w{0,4}(tion|sion)s?|ments?|ings?|i?ty|ties|[ae]nces?|[ai]?ble|ly|ness|ed")


def join_broken_words(text: str) -> str:
    """The rest of the document decides. Where it doesn't, the hyphen stays."""
    breaks = [(left.lower(), right.lower()) for left, _, right in _BREAK.findall(text)]
    if not breaks:
        return text
    unbroken = re.sub(r"[-‐\xad]\n[^\W_]+", "\0 ", text.lower())
    words = set(re.findall(r"[^\W_]++(?!\0)", unbroken))
    compounds = set(re.findall(r"(?<![^\W_])([^\W_]++)[-‐](?=([^\W_]+))", unbroken))
    is_typeset = sum(left + right in words for left, right in breaks) > sum(
        pair in compounds for pair in breaks
    )

    def join(match: re.Match[str]) -> str:
        left, right = match[1].lower(), match[3].lower()
        if not (left[-1] + right[0]).isalpha() or (left, right) in compounds:
            is_typed = True
        elif left + right in words:
            is_typed = False
        elif match[3][0].isupper() and not match[1].isupper():
            is_typed = True
        elif right in _CONJUNCTIONS:
            return match[0]
        elif match[2] == "\xad" or _ENDING.fullmatch(right):
            is_typed = False
        else:
            are_words = min(len(left), len(right)) > 2 and {left, right} <= words
            is_typed = not is_typeset or are_words or left in _PREFIXES.split()
        return match[1] + "-" * is_typed

    return _BREAK.sub(join, text)
