"""Users' text, made safe for a terminal."""

import re

_SPACES = re.compile(r"\s+")
# Controls but tabs and line ends; surrogates; and the marks that reorder the text after them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]|\r(?!\n)"
)


def harmless(text: str) -> str:
    """Without the characters by which a document could command a terminal, or disguise itself."""
    return _UNPRINTABLE.sub("\ufffd", text)


def printable(text: str) -> str:
    """One harmless line."""
    return harmless(_SPACES.sub(" ", text))
