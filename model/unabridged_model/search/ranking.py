"""Which windows match a question best, by BM25 over a document's index."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unabridged_model.runtime.layout import Layout
from unabridged_model.search.bm25 import Occurrences, bm25
from unabridged_model.search.index import Block
from unabridged_model.search.words import weights_of
from unabridged_model.text.tokens import Ids, Mark

PASSAGE = 32  # tokens; a question's words count for more where they stand this close together
CLOSENESS = 1.0  # the weight of a window's best passage, beside that of the whole window

Places = Sequence[tuple[float, Ids]]  # each term's weight, and the tokens at which it occurs


@dataclass(frozen=True)
class Selection:
    """Asks for the `count` windows that match `terms` best."""

    count: int
    terms: tuple[int, ...]
    weights: tuple[float, ...]  # of each
    text_size: int | None = None  # of an unfinished text, if it is chosen from as it stands

    @classmethod
    def of(cls, question: str, count: int) -> "Selection":
        weights = weights_of(question, common=1)  # as for the readings that releases have stored
        return cls(count, tuple(weights), tuple(weights.values()))


@dataclass(frozen=True)
class Choice:
    """The windows to read, and what is known of the document without reading it."""

    starts: dict[int, Mark]  # by window number, in order: where tokenising can start for each
    num_windows: int
    end: Mark


def choose(blocks: Iterable[Block], selection: Selection, layout: Layout) -> Choice:
    """The best windows. Among equals, the earlier."""
    terms, count = selection.terms, selection.count
    borders, found = [np.zeros((1, 4), np.int64)], [[np.empty(0, np.int64)] * len(terms)]
    for block in blocks:
        borders.append(block.borders[1:])
        found.append(block.find(terms))
    marks = np.concatenate(borders)
    end = Mark(*marks[-1].tolist())
    places = [np.concatenate(each) for each in zip(*found, strict=True)]
    scores = score_windows(list(zip(selection.weights, places, strict=True)), end.token, layout)
    best = np.sort(np.argsort(-scores, kind="stable")[:count])
    pieces = np.searchsorted(marks[:, 2], best * layout.step, side="right") - 1
    starts = {int(n): Mark(*marks[piece].tolist()) for n, piece in zip(best, pieces, strict=True)}
    return Choice(starts, len(scores), end)


def score_windows(places: Places, num_tokens: int, layout: Layout) -> NDArray[np.float64]:
    starts = np.arange(layout.count_windows(num_tokens)) * layout.step
    if not len(starts):
        return np.empty(0)
    size = min(PASSAGE, max(layout.room // 2, 1))
    hop = max(size // 2, 1)
    passages = _bm25(places, np.arange(0, num_tokens, hop), size)
    # [windows, passages]: those that lie wholly inside each window
    first, last = -(-starts // hop), (starts + layout.room - size) // hop
    inside = np.minimum(first[:, None] + np.arange(layout.room // hop), last[:, None])
    closest = passages[np.minimum(inside, len(passages) - 1)].max(axis=1)
    scores: NDArray[np.float64] = _bm25(places, starts, layout.room) + CLOSENESS * closest
    return scores


def _bm25(places: Places, starts: Ids, size: int) -> NDArray[np.float64]:
    """Of stretches that are equally long."""
    terms = (
        Occurrences.among(weight, own.searchsorted(starts + size) - own.searchsorted(starts))
        for weight, own in places
    )
    return bm25(terms, np.ones(len(starts)))
