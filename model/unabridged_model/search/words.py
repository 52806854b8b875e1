"""The words of a text, as numbers that a question and a document have in common."""

import re
import unicodedata
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from unabridged_model.text.folding import Folded

STEM = 6  # letters kept of a word: a crude stem, but one that needs no language

# Thai, Lao, Myanmar, Khmer, kana, ideographs and Hangul: no space marks where a word ends.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U0003134f"
)
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # accents, and Indic scripts with their vowels
_WORD = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+")
_ACCENT = re.compile("[\u0300-\u036f]")


def find_terms(text: str) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Each term's hash and where it starts. Unspaced text gives characters and their pairs."""
    found: list[tuple[int, int]] = []
    for match in _WORD.finditer(text):
        word, start = match.group(), match.start()
        if match.lastindex:
            found += [(_hash(char), start + n) for n, char in enumerate(word)]
            found += [(_hash(word[n : n + 2]), start + n) for n in range(len(word) - 1)]
        else:
            found.append((_hash_stem(word[:64]), start))
    hashes, starts = np.array(found, np.int64).reshape(-1, 2).T
    return hashes.astype(np.uint32), starts


def terms_of(text: str) -> NDArray[np.uint32]:
    """Of a passage or a query, whatever its layout."""
    return find_terms(Folded.of(text, keep_layout=False).text)[0]


@lru_cache(maxsize=2**16)
def _hash_stem(word: str) -> int:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", word).casefold())
    if any(map(str.isdigit, plain)):  # a number or a code matches whole
        return _hash(plain)
    return _hash((plain.removesuffix("s") if len(plain) > 3 else plain)[:STEM])


def _hash(term: str) -> int:
    return zlib.crc32(term.encode())
