"""Where a text has spaces, accents and the ends of words, in arrays."""

import re
import string
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

Offsets = NDArray[np.int64]

# Thai, Lao, Myanmar, Khmer, kana and ideographs: with no spaces, each token is a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003134f]"
)
_KNOWN, _SPACE, _ACCENT, _ENDS_WORD = 1, 2, 4, 8
_KINDS = np.zeros(0x110000, np.uint8)  # by code point, filled in as each is first met


@cache
def ends_word(char: str) -> bool:
    """Whether a word ends at this character, as BERT's tokenizer has it."""
    is_punctuation = char in string.punctuation or unicodedata.category(char)[0] == "P"
    return char.isspace() or is_punctuation or bool(_UNSPACED.match(char))


def _kind(char: str) -> int:
    is_accent = unicodedata.category(char)[0] == "M"
    return _KNOWN | _SPACE * char.isspace() | _ACCENT * is_accent | _ENDS_WORD * ends_word(char)


class Characters:
    def __init__(self, text: str) -> None:
        codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
        if not (kinds := _KINDS.take(codes)).all():
            for code in set(codes[kinds == 0].tolist()):
                _KINDS[code] = _kind(chr(code))
            kinds = _KINDS.take(codes)
        self.ends_word = kinds & _ENDS_WORD > 0
        self._solid = np.concatenate([[-1], np.flatnonzero(kinds & _SPACE == 0), [len(text)]])
        self._bases = np.append(np.flatnonzero(kinds & _ACCENT == 0), len(text))

    def skip_spaces(self, starts: Offsets) -> Offsets:
        return self._solid[self._solid.searchsorted(starts)]

    def skip_accents(self, ends: Offsets) -> Offsets:
        return self._bases[self._bases.searchsorted(ends)]

    def back_over_spaces(self, ends: Offsets) -> Offsets:
        lasts: Offsets = self._solid[self._solid.searchsorted(ends) - 1]
        return lasts + 1
