"""The features that taught models and wordings know a word by: its first six letters.

A stored model holds their hashes, so they can change only with its format.
"""

import re
import unicodedata
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.spelling import ACCENT, LETTER, UNSPACED

_KEPT = 6
_WORD = re.compile(rf"([{UNSPACED}]+)|{LETTER}+")


def stems_of(text: str) -> NDArray[np.uint32]:
    """Unspaced text gives its characters, and then their pairs."""
    found: list[int] = []
    for match in _WORD.finditer(text):
        word = match.group()
        if match.lastindex:
            pairs = (word[n : n + 2] for n in range(len(word) - 1))
            found += [zlib.crc32(each.encode()) for each in (*word, *pairs)]
        else:
            found.append(_hash(word[:64]))
    return np.array(found, np.uint32)


@lru_cache(maxsize=2**16)
def _hash(word: str) -> int:
    plain = ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold())
    if not any(map(str.isdigit, plain)):
        plain = (plain.removesuffix("s") if len(plain) > 3 else plain)[:_KEPT]
    return zlib.crc32(plain.encode())
