"""Text to token ids with exact offsets, a piece at a time.

Piece borders depend on the text alone, so it makes no difference how the text arrives.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from unabridged_model.errors import InputError

MIN_PIECE = 256  # code points; short, so that reading keeps close behind an upload
MAX_PIECE = 4096

# Normalisers drop these or turn them into spaces, which would make the space a double one.
_SOLID = r"[^\s\x00-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2581\ufeff\ufffd]"
_CUT = re.compile(rf"(?<={_SOLID}) (?={_SOLID})")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_BLANK = ("Cc", "Cf", "Zl", "Zp", "Zs")

Ids = NDArray[np.int64]


@dataclass(frozen=True)
class Mark:
    """A piece border: how much of the document lies before it. Tokenising can resume here."""

    byte: int = 0  # of the text as UTF-8
    char: int = 0
    token: int = 0
    page: int = 0  # form feeds

    def after(self, text: str, num_tokens: int = 0) -> "Mark":
        return Mark(
            byte=self.byte + len(text.encode()),
            char=self.char + len(text),
            token=self.token + num_tokens,
            page=self.page + text.count("\f"),
        )


@dataclass(frozen=True)
class Piece:
    """A stretch of text and its tokens."""

    start: Mark
    text: str
    ids: Ids  # [tokens]
    offsets: Ids  # [tokens, 2], code points from the start of the document

    @property
    def end(self) -> Mark:
        return self.start.after(self.text, len(self.ids))


def cut(chunks: Iterable[str], *, is_complete: bool) -> Iterator[str]:
    """Regroup text into pieces. The open end of an incomplete text is held back."""
    text, start = "", 0
    for chunk in chunks:
        text, start = text[start:] + chunk, 0
        while (end := _piece_end(text, start)) is not None:
            yield text[start:end]
            start = end
    if is_complete:
        # The last piece may be one over MAX_PIECE: no cut can be judged without what follows it.
        yield from filter(None, [text[start:]])


def _piece_end(text: str, start: int) -> int | None:
    """Where the piece at `start` ends, or None if that depends on text still to come."""
    horizon = start + MAX_PIECE + 2  # a cut at MAX_PIECE needs its space and one more character
    if space := _CUT.search(text, start + MIN_PIECE, horizon):
        return space.start()
    if len(text) < horizon:
        return None
    early = [space.start() for space in _CUT.finditer(text, start + 1, start + MIN_PIECE + 1)]
    return early[-1] if early else start + MAX_PIECE


class TextTokenizer:
    """A tokenizer for users' text. It never changes after loading, so threads can share it."""

    def __init__(self, definition: str) -> None:
        """Load a definition made by `plain_definition`."""
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.encode_special_tokens = True

    def pieces(
        self, chunks: Iterable[str], start: Mark = Mark(), *, is_complete: bool = True
    ) -> Iterator[Piece]:
        """Tokenise, as lazily as it is consumed, the text that follows `start`."""
        for text in cut(chunks, is_complete=is_complete):
            encoding = self._tokenizer.encode(text, add_special_tokens=False)
            offsets = np.array(encoding.offsets, np.int64).reshape(-1, 2) + start.char
            piece = Piece(start, text, np.array(encoding.ids, np.int64), offsets)
            yield piece
            start = piece.end

    def ids(self, text: str) -> Iterator[int]:
        for piece in self.pieces([text]):
            yield from piece.ids.tolist()


def plain_definition(definition: str) -> str:
    """Rewrite a `tokenizer.json` so that it never cuts, pads or finds special tokens in text."""
    tokenizer = json.loads(definition)
    tokenizer.update(truncation=None, padding=None, post_processor=None)
    if tokenizer["model"]["type"] == "Unigram":
        # Here `<cls>` is an ordinary piece too. No text matches it once its name holds a space.
        for token in tokenizer["added_tokens"]:
            if token["special"]:
                token["content"] = f"special {token['content']}"
                if token["id"] < len(tokenizer["model"]["vocab"]):
                    tokenizer["model"]["vocab"][token["id"]][0] = token["content"]
    return json.dumps(tokenizer, ensure_ascii=False)


def is_blank(text: str) -> bool:
    """Whether there is nothing but white space, control and zero-width characters."""
    blocks = (set(text[start : start + MAX_PIECE]) for start in range(0, len(text), MAX_PIECE))
    return all(unicodedata.category(char) in _BLANK for block in blocks for char in block)


def check_text(text: str, name: str = "text") -> None:
    """Refuse a text that is blank or not valid Unicode."""
    if surrogate := _SURROGATE.search(text):
        raise InputError(
            f"The {name} has a lone surrogate, U+{ord(surrogate.group()):04X}, at offset "
            f"{surrogate.start()}. It may have been cut in the middle of a character."
        )
    if is_blank(text):
        raise InputError(f"The {name} is empty or holds only blank characters.")
