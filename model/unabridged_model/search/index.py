"""A document's lexical index, in blocks that never change once the text has grown past them.

Window borders move with the question's length, so the index knows no windows. It places each word
among the document's tokens, and any window is scored by the words that it covers.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from unabridged_model.search.words import find_terms
from unabridged_model.text.folding import Folded
from unabridged_model.text.tokens import Ids, Mark, Piece

FORMAT = 1
BLOCK = 2**16  # code points; an unfinished document's last block is made anew for each question


@dataclass(frozen=True)
class Block:
    """The index of a run of pieces."""

    borders: Ids  # [pieces + 1, 4]: the fields of each piece's start, then of the last one's end
    terms: NDArray[np.uint32]  # sorted, each once
    firsts: NDArray[np.unsignedinteger[Any]]  # [terms + 1]: where each term's `places` begin
    places: NDArray[np.unsignedinteger[Any]]  # tokens from the block's start, rising for each term

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "Block":
        text, first = "".join(piece.text for piece in pieces), pieces[0]
        folded = Folded.of(text, first.start.char, keep_layout=first.keep_layout)
        hashes, starts = find_terms(folded.text)
        token_ends = np.concatenate([piece.offsets[:, 1] for piece in pieces])
        places = np.searchsorted(token_ends, folded.places[starts], side="right")
        order = np.lexsort((places, hashes))
        terms, firsts = np.unique(hashes[order], return_index=True)
        marks = [*(piece.start for piece in pieces), pieces[-1].end]
        return cls(
            borders=np.array([astuple(mark) for mark in marks], np.int64),
            terms=terms,
            firsts=np.append(firsts, len(order)).astype(np.min_scalar_type(len(order))),
            places=places[order].astype(np.min_scalar_type(len(token_ends))),
        )

    @property
    def start(self) -> Mark:
        return Mark(*self.borders[0].tolist())

    @property
    def end(self) -> Mark:
        return Mark(*self.borders[-1].tolist())

    def find(self, terms: Sequence[int]) -> list[Ids]:
        """For each term, the tokens of the document at which it occurs here."""
        wanted, origin = np.array(terms, np.uint32), self.start.token
        lows = self.firsts[np.searchsorted(self.terms, wanted, side="left")]
        highs = self.firsts[np.searchsorted(self.terms, wanted, side="right")]
        return [
            self.places[low:high].astype(np.int64) + origin
            for low, high in zip(lows, highs, strict=True)
        ]

    def dump(self) -> bytes:
        data = safetensors.numpy.save(vars(self))
        return _seal(data) + data

    @classmethod
    def load(cls, blob: bytes) -> "Block | None":
        """The block in `blob`, or None if it is damaged or of another format."""
        seal, data = blob[:5], blob[5:]
        try:
            return cls(**safetensors.numpy.load(data)) if seal == _seal(data) else None
        except SafetensorError:
            return None


def index(pieces: Iterable[Piece]) -> Iterator[tuple[Block, bool]]:
    """Each block, and whether it is the last, which more text would change."""
    held: list[Piece] = []
    for piece in pieces:
        if held and piece.start.char - held[0].start.char >= BLOCK:
            yield Block.of(held), False
            held = []
        held.append(piece)
    if held:
        yield Block.of(held), True


def _seal(data: bytes) -> bytes:
    return bytes([FORMAT]) + zlib.crc32(data).to_bytes(4)
