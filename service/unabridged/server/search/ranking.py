"""Ranking the passages of an index's segments, as if they were one table."""

from collections.abc import Collection, Sequence

import numpy as np

from unabridged.server.search import sketch
from unabridged.server.search.indexed import Extent, Match
from unabridged.server.search.rows import ONE, Array
from unabridged.server.search.segment import Segment
from unabridged_model.search.fusion import LENGTH_WEIGHT, fuse
from unabridged_model.search.ranking import SATURATION
from unabridged_model.search.vectors import Vector, unit
from unabridged_model.search.words import terms_of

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

    def cosines(rows: Array, direction: Array) -> Array:
        split = zip(segments, firsts, np.split(rows, rows.searchsorted(firsts[1:])), strict=False)
        found = [each.vectors(own - first) for each, first, own in split if len(own)]
        return np.asarray(np.concatenate(found, dtype=np.float32) @ direction / ONE)

    words, wanted = _bm25(segments, query), max(count, _CANDIDATES)
    rows = _best(words, is_open & (words > 0), wanted)
    kinds = [words[rows]]
    if vector is not None and is_open.any():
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


def _bm25(segments: Sequence[Segment], query: str) -> Array:
    """Of every row. A word's rarity is counted over the whole collection."""
    size, terms = sum(map(len, segments)), np.unique(terms_of(query))
    if not len(terms):
        return np.zeros(size)
    postings = [each.postings(terms) for each in segments]
    holding = np.array([[x.stop - x.start for x in own] for own in postings])  # [segments, terms]
    num_holding = holding.sum(axis=0)
    weights = (SATURATION + 1) * np.log1p((size - num_holding + 0.5) / (num_holding + 0.5))
    usual = sum(float(each.tables["lengths"].sum()) for each in segments) / size or 1
    scores = []
    for segment, own, sizes in zip(segments, postings, holding, strict=True):
        tables = segment.tables
        owners = np.concatenate([tables["owners"][x] for x in own], dtype=np.intp)
        counts = np.concatenate([tables["counts"][x] for x in own], dtype=np.float32)
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT / usual * tables["lengths"])
        gains = np.repeat(weights, sizes) * (counts / (counts + damping[owners]))
        scores.append(np.bincount(owners, gains, len(segment)))
    return np.concatenate(scores)
