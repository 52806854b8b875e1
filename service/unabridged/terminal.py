"""Users' text, made safe for a terminal."""

import re

_SPACES = re.compile(r"\s+")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, without the control characters by which a document could command a terminal."""
    return _UNPRINTABLE.sub("\ufffd", _SPACES.sub(" ", text))
