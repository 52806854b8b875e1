"""Ranking the passages of an index's segments, as if they were one table."""

from collections.abc import Collection, Sequence

import numpy as np

from unabridged.server.search import sketch
from unabridged.server.search.indexed import Extent, Match
from unabridged.server.search.rows import ONE, Array
from unabridged.server.search.segment import Segment
from unabridged_model.search.bm25 import Occurrences, bm25
from unabridged_model.search.fusion import fuse
from unabridged_model.search.vectors import Vector, unit
from unabridged_model.search.words import weights_of

_CANDIDATES = 100  # taken by words, and as many by vectors, at the least
_COMPARED = 1000  # vectors that are read and compared exactly: those with the best sketches


def rank(
    segments: Sequence[Segment],
    query: str,
    vector: Vector | None,
    count: int,
    among: Collection[str] | None,
) -> list[Match]:
    """The best of the passages that words or vectors put first. `among` names documents."""
    if not segments:
        return []
    firsts = np.cumsum([0, *map(len, segments)])
    is_open = np.ones(firsts[-1], bool)
    if among is not None:
        is_open = np.concatenate(
            [each.each_row([run.document in among for run in each.runs]) for each in segments]
        )
    if not is_open.any():
        return []

    def cosines(rows: Array, direction: Array) -> Array:
        split = zip(segments, firsts, np.split(rows, rows.searchsorted(firsts[1:])), strict=False)
        found = [each.vectors(own - first) for each, first, own in split if len(own)]
        return np.asarray(np.concatenate(found, dtype=np.float32) @ direction / ONE)

    words, wanted = _by_words(segments, firsts, query, is_open), max(count, _CANDIDATES)
    rows = _best(words, words > 0, wanted)
    kinds = [words[rows]]
    if vector is not None:
        direction = unit(vector).astype(np.float32)
        rough = np.concatenate([sketch.cosines(each.tables, direction) for each in segments])
        compared = np.union1d(rows, _best(rough, is_open, max(_COMPARED, wanted)))
        exact = cosines(compared, direction)
        rows = np.union1d(rows, compared[np.argsort(-exact)[:wanted]])
        kinds = [words[rows], exact[compared.searchsorted(rows)]]
    if not len(rows):
        return []
    matches = []
    numbers = firsts.searchsorted(rows, "right") - 1
    own = (rows - firsts[numbers]).tolist()
    for number, row, score in zip(numbers.tolist(), own, fuse(kinds).tolist(), strict=True):
        extent = Extent(*segments[number].tables["extents"][row].tolist())
        matches.append(Match(segments[number].document(row), extent, score))
    return sorted(matches, key=lambda x: (-x.score, x.document, x.extent.start))[:count]


def _best(scores: Array, is_open: Array, count: int) -> Array:
    rows = np.flatnonzero(is_open)
    return rows[np.argpartition(-scores[rows], count)[:count]] if len(rows) > count else rows


def _by_words(segments: Sequence[Segment], firsts: Array, query: str, is_open: Array) -> Array:
    """Of every row. Those that are not open score 0, and have no say in how rare a word is."""
    weights, numbers = weights_of(query), np.cumsum(is_open) - 1
    found = [each.postings(np.array(list(weights), np.uint32)) for each in segments]

    def occurrences(weight: float, postings: Sequence[tuple[Array, Array]]) -> Occurrences:
        owners, counts = zip(*postings, strict=True)
        rows = np.concatenate([own + first for own, first in zip(owners, firsts, strict=False)])
        if numbers[-1] + 1 == len(numbers):
            return Occurrences(weight, rows, np.concatenate(counts))
        is_kept = is_open[rows]
        return Occurrences(weight, numbers[rows[is_kept]], np.concatenate(counts)[is_kept])

    lengths = np.concatenate([each.tables["lengths"] for each in segments])
    scores = np.zeros(len(is_open))
    terms = map(occurrences, weights.values(), zip(*found, strict=True))
    scores[is_open] = bm25(terms, lengths[is_open])
    return scores
