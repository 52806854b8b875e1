"""Whether a text can be read at all."""

import re
import unicodedata

from unabridged_client.errors import InputError

BLANK = "The document is empty or holds only blank characters"

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_BLANK = ("Cc", "Cf", "Zl", "Zp", "Zs")
_BLOCK = 4096  # characters


def is_blank(text: str) -> bool:
    """Whether there is nothing but white space, control and zero-width characters."""
    blocks = (set(text[start : start + _BLOCK]) for start in range(0, len(text), _BLOCK))
    return all(unicodedata.category(char) in _BLANK for block in blocks for char in block)


def check_text(text: str, name: str = "text") -> None:
    """Refuse a text that is blank or not valid Unicode."""
    if surrogate := _SURROGATE.search(text):
        raise InputError(
            f"The {name} has a lone surrogate, U+{ord(surrogate.group()):04X}, at offset "
            f"{surrogate.start()}. It may have been cut in the middle of a character."
        )
    if is_blank(text):
        raise InputError(f"The {name} is empty or holds only blank characters.")
