"""A focused question on one document, which needs the vectors of only its likely passages.

Its words choose those. So the result is the same whether or not the others have been encoded.
"""

from collections.abc import Sequence

import numpy as np

from unabridged.engine.plan import Encoder, Source
from unabridged.engine.steps import Passages, Program, Read
from unabridged_model.search.fusion import Hit, PassageTable, fuse, word_scores
from unabridged_model.search.vectors import Vector, unit
from unabridged_model.search.words import content_terms

_LEAST_SHARE = 0.5  # of a question's words, in one of its likely passages. Else all are likely.


def likely_hits(
    encoder: Encoder, source: Source, id: str, queries: Sequence[tuple[str, Vector]], count: int
) -> Program[tuple[PassageTable, list[list[Hit]]]]:
    """The document's passages, and the best `count` of the likely ones for each query."""
    model = encoder.passages.model
    for is_lazy in (True, False):
        # Numbers hold for one table only: one with vectors lacks the passages that have no tokens.
        [table] = yield from Passages(encoder.passages, [source], is_lazy=is_lazy)
        if not table.passages:
            return table, [[] for _ in queries]
        scores = [fuse([word_scores([table], query)]) for query, _ in queries]
        likely = [
            [n for n in _likely(table, x, own, count // 4) if model.reads(table.passages[n].text)]
            for (x, _), own in zip(queries, scores, strict=True)
        ]
        known = table.encoded(model.fingerprint)
        new = sorted({number for own in likely for number in own} - known.keys())
        if len(new) <= len(table.passages) / 2:  # or else encode them all, since that is stored
            break
    if new:
        read = yield from Read(encoder.passage, [table.passages[number].text for number in new])
        known.update(zip(new, (unit(x.state.vector(model.manifest)) for [x] in read), strict=True))
    hits: list[list[Hit]] = []
    for (_, vector), by_words, own in zip(queries, scores, likely, strict=True):
        if not own:
            hits.append([])
            continue
        both = by_words[own] + fuse([np.array([known[number] for number in own]) @ unit(vector)])
        best = np.argsort(-both, kind="stable")[:count]
        hits.append([Hit(id, table.passages[own[n]], float(both[n])) for n in best])
    return table, hits


def _likely(table: PassageTable, query: str, scores: Vector, count: int) -> list[int]:
    best, words = sorted(np.argsort(-scores, kind="stable")[:count].tolist()), content_terms(query)
    most = max(len(words & content_terms(table.passages[number].text)) for number in best)
    return best if most >= _LEAST_SHARE * len(words) > 0 else list(range(len(scores)))
