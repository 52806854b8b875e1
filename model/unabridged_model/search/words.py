"""The words of a text, as numbers that a query and a document have in common."""

import re
import zlib
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unabridged_model.search.spelling import (
    COMMON,
    LETTER,
    STEMMER_VERSION,
    UNSPACED,
    Word,
    is_code,
    squeezed,
)
from unabridged_model.text.folding import Folded

REVISION = f"3-{STEMMER_VERSION}"  # Raise it whenever the same text would get other terms.

_SPACE = "[ \u00a0\u2009\u202f]"
_JOINT = (
    r"(?:[-\u2010-\u2013\u2212－_/／.．:'’)]"
    r"|(?<=\d)[,，٫٬](?=\d)"
    r"|\)?\((?=\w{1,4}\))"  # 12(a)(ii)
    rf"|(?<=\d){_SPACE}\((?=[a-z]{{1,4}}\)))"  # 12 (a)
)
_WORD = re.compile(
    rf"([{UNSPACED}]+)"
    rf"|[1-9]\d{{0,2}}(?:{_SPACE}\d{{3}}){{1,5}}(?:[.,]\d\d?)?(?![.,]?\d)"  # 25 000,50
    r"|(?<![^\s($€£])\.\d{1,9}(?![.,]?\w)"  # .75
    rf"|{LETTER}{{1,64}}(?:{_JOINT}{LETTER}{{1,64}}){{0,15}}"
)
_GAP = re.compile(rf"\)?{_SPACE}")  # inside a code
_PREFIX = 5  # capitals that may begin a code, at the most
_SOLID = 2  # what digits weigh as one run, which has no parts to match besides
_COMMON = frozenset(zlib.crc32(word.encode()) for word in COMMON)
_CACHED = 32  # characters in a word, at the most


def terms_of(text: str) -> NDArray[np.uint32]:
    """One hash for each word and number, in order: of a word's stem, or of a number's value."""
    found = (term for _, each in _words(_folded(text)) for term in each.main)
    return np.fromiter(found, np.uint32)


def content_terms(text: str) -> set[int]:
    """Those of `terms_of`, less words such as "the" and "what"."""
    return set(terms_of(text).tolist()) - common_terms()


@cache
def common_terms() -> frozenset[int]:
    return frozenset(terms_of(" ".join([*COMMON, "about many much our s we you"])).tolist())


def search_terms(text: str) -> NDArray[np.uint32]:
    """All that a text is found by, whatever its layout: also whole codes, and words as written."""
    return find_terms(_folded(text))[0]


def find_terms(text: str) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Of a text as it stands: each term's hash, and where its word starts."""
    hashes, starts = list[int](), list[int]()
    for start, found in _words(text):
        hashes += found.hashes
        starts += [start] * len(found.hashes)
    return np.array(hashes, np.uint32), np.array(starts, np.int64)


def weights_of(query: str, common: float = 0.25) -> dict[int, float]:
    """What each of its terms counts for, in the order of their hashes.

    A plain word makes 1, and a `common` one less, since "what" may be rare in a text.
    """
    weights: dict[int, float] = {}
    for _, found in _words(_folded(query)):
        for term, weight in zip(found.hashes, found.weights, strict=True):
            weights[term] = common if term in _COMMON else max(weight, weights.get(term, 0))
    return dict(sorted(weights.items()))


def has_word_of(query: str, terms: Collection[int]) -> bool:
    """Part of a code does not count. Nor does a word such as "the", if the query has others."""

    def has(word: Word) -> bool:
        enough = all if word.has_digits else any
        is_whole = any(_hash(term) in terms for term in word.terms)
        return is_whole or bool(word.parts and enough(map(has, word.parts)))

    words = [found.word for _, found in _words(_folded(query))]
    return any(map(has, [each for each in words if each.terms[0] not in COMMON] or words))


def matching_words(query: str, text: str) -> list[tuple[int, int]]:
    """Where a text's words share a term with the query; nowhere, unless it `has_word_of` that."""
    folded, terms = Folded.of(text), weights_of(query).keys()
    hashes, starts = find_terms(folded.text)
    if not has_word_of(query, set(hashes.tolist())):
        return []
    spans = []
    for start in np.unique(starts[np.isin(hashes, list(terms - common_terms() or terms))]).tolist():
        word = _WORD.match(folded.text, start)
        last = word.end() - 1 if word and not word.lastindex else start
        spans.append((int(folded.places[start]), int(folded.places[last]) + 1))
    return spans


class _Hashed(NamedTuple):
    word: Word
    main: tuple[int, ...]
    hashes: tuple[int, ...]
    weights: tuple[float, ...]

    @classmethod
    def of(cls, text: str) -> "_Hashed":
        word = Word.of(text)
        return cls(word, tuple(map(_hash, word.main)), *zip(*_weighed(word, 1), strict=True))

    @classmethod
    def unspaced(cls, term: str) -> "_Hashed":
        return cls(Word([term]), hashes := (_hash(term),), hashes, (1,))


_cached, _unspaced = lru_cache(2**15)(_Hashed.of), lru_cache(2**15)(_Hashed.unspaced)


def _words(text: str) -> Iterator[tuple[int, _Hashed]]:
    """Unspaced text gives characters and their pairs. `PO 4482` is a code besides its two words."""
    code: list[re.Match[str]] = []
    for match in _WORD.finditer(text):
        own, start, has_digits = "0" * (match[0][0] == ".") + match[0], match.start(), False
        if match.lastindex:
            for size in (1, 2):
                for at in range(len(own) - size + 1):
                    yield start + at, _unspaced(own[at : at + size])
        else:
            yield start, (found := _cached(own) if len(own) <= _CACHED else _Hashed.of(own))
            has_digits = found.word.has_digits
        if code and not (has_digits and _GAP.fullmatch(text, code[-1].end(), start)):
            yield from _joined(code)
            code = []
        if has_digits or (len(own) <= _PREFIX and own.isupper()):
            code.append(match)
    yield from _joined(code)


def _joined(code: list[re.Match[str]]) -> Iterator[tuple[int, _Hashed]]:
    if len(code) > 1 and is_code(whole := squeezed("".join(each[0] for each in code))):
        weight = _SOLID * (len(code) - 1)
        yield code[0].start(), _Hashed(Word([whole]), (), (_hash(whole),), (weight,))


def _weighed(word: Word, weight: float) -> Iterator[tuple[int, float]]:
    """A code's parts share what its whole weighs. Words with a hyphen between keep their own."""
    share, first = weight / max(len(word.parts), 1), word.terms[0]
    whole, each = (weight, share) if word.has_digits else (share, weight)
    if word.parts and first.replace(".", "").isdigit():
        whole *= _SOLID
    for term in word.terms:
        yield _hash(term), whole / len(word.terms)
    for part in word.parts:
        yield from _weighed(part, each)


def _folded(text: str) -> str:
    return Folded.of(text, keep_layout=False).text


def _hash(term: str) -> int:
    return zlib.crc32(term.encode())
