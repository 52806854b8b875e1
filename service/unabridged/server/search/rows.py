"""Passages as an index keeps them: their extents, hashed words and vectors, and no text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unabridged.server.search.indexed import Extent, Indexed
from unabridged_model.search.vectors import decode, unit
from unabridged_model.search.words import search_terms
from unabridged_model.text.passages import Passage

ONE = 2**15 - 1  # a vector's numbers are kept as whole multiples of 1 / ONE

Array = NDArray[Any]


class Run(NamedTuple):
    """Rows that hold the passages of one document, from `first` to before `stop`."""

    document: str
    first: int
    stop: int
    is_last: bool


@dataclass(frozen=True)
class Rows:
    labels: Sequence[tuple[str, int, bool]]  # a document, a passage's number, and if it is the last
    extents: Array  # [rows, 5]
    vectors: Array  # [rows, dimensions]
    terms: Array  # [postings]: one for each different word of each row
    owners: Array  # [postings]: its row
    counts: Array  # [postings]: how often it occurs there

    @classmethod
    def of(cls, document: str, passages: Sequence[Passage], after: Indexed) -> "Rows":
        """`after` is how much of the document is held with these."""
        stop = after.num_passages
        numbers = range(stop - len(passages), stop)
        words = [search_terms(each.text) for each in passages]
        owners = np.repeat(np.arange(len(words)), [len(each) for each in words])
        pairs, counts = np.unique(owners << 32 | np.concatenate(words), return_counts=True)
        vectors = unit(np.array([decode(each.vector) for each in passages]))
        return cls(
            [(document, number, after.is_whole and number == stop - 1) for number in numbers],
            np.array([list(vars(Extent.of(each)).values()) for each in passages], np.int64),
            np.rint(ONE * vectors).astype("<i2"),
            pairs.astype(np.uint32),
            pairs >> 32,
            counts.clip(max=255).astype(np.uint8),
        )

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        firsts = np.cumsum([0, *map(len, parts)])
        return cls(
            [label for each in parts for label in each.labels],
            np.concatenate([each.extents for each in parts]),
            np.concatenate([each.vectors for each in parts]),
            np.concatenate([each.terms for each in parts]),
            np.concatenate([each.owners + at for each, at in zip(parts, firsts, strict=False)]),
            np.concatenate([each.counts for each in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def only(self, is_kept: Array) -> "Rows":
        own = is_kept[self.owners]
        return Rows(
            [self.labels[row] for row in np.flatnonzero(is_kept).tolist()],
            self.extents[is_kept],
            self.vectors[is_kept],
            self.terms[own],
            (np.cumsum(is_kept) - 1)[self.owners[own]],
            self.counts[own],
        )

    def runs(self) -> list[Run]:
        steps = groupby(enumerate(self.labels), lambda pair: (pair[1][0], pair[1][1] - pair[0]))
        groups = ([label for _, label in group] for _, group in steps)
        return [Run(own[0][0], own[0][1], own[-1][1] + 1, own[-1][2]) for own in groups]
