"""Text to token ids with exact offsets, a piece at a time."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from unabridged_model.text.cutting import cut, cut_folded
from unabridged_model.text.folding import Folded
from unabridged_model.text.recent import RecentPieces, Tokens

Ids = NDArray[np.int64]

_RECENT = RecentPieces()

_MARKS_EVERY_TEXT = {  # as in the files of Llama 2 and Mistral
    "type": "Sequence",
    "normalizers": [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ],
}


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
    keep_layout: bool = True  # if not, the tokens are those of the folded text

    @property
    def end(self) -> Mark:
        return self.start.after(self.text, len(self.ids))


class TextTokenizer:
    """A tokenizer for users' text. It never changes after loading, so threads can share it."""

    def __init__(self, definition: str, *, keep_layout: bool) -> None:
        """Load a definition made by `plain_definition`."""
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.encode_special_tokens = True
        self._keep_layout = keep_layout
        self._name = hashlib.sha256(definition.encode()).digest(), keep_layout

    def pieces(
        self, chunks: Iterable[str], start: Mark = Mark(), *, is_complete: bool = True
    ) -> Iterator[Piece]:
        """Tokenise, as lazily as it is consumed, the text that follows `start`."""
        for text, folded in self._cut(chunks, start.char, is_complete):
            if (tokens := _RECENT.get(key := (self._name, text, not start.token))) is None:
                tokens = self._tokenise(text, folded, start)
                _RECENT.put(key, tokens, len(text))
            offsets = np.add(tokens[:, 1:], start.char, dtype=np.int64)
            yield Piece(start, text, tokens[:, 0].astype(np.int64), offsets, self._keep_layout)
            start = start.after(text, len(tokens))

    def ids(self, text: str) -> Iterator[int]:
        for piece in self.pieces([text]):
            yield from piece.ids.tolist()

    def name_of(self, id: int) -> str:
        """How the checkpoint writes a special token."""
        return str(self._tokenizer.id_to_token(id)).removeprefix("special ")

    def fold(self, text: str) -> str:
        """A text as it is tokenised."""
        return Folded.of(text, keep_layout=self._keep_layout).text

    def _tokenise(self, text: str, folded: Folded | None, start: Mark) -> Tokens:
        if folded and not start.token:
            folded = folded.trimmed()
        encoding = self._tokenizer.encode(folded.text if folded else text, add_special_tokens=False)
        spans = np.fromiter(chain.from_iterable(encoding.offsets), np.int64).reshape(-1, 2)
        tokens = np.empty((len(spans), 3), np.int32)
        tokens[:, 0] = encoding.ids
        tokens[:, 1:] = folded.unfold(spans) - start.char if folded else spans
        return tokens

    def _cut(
        self, chunks: Iterable[str], origin: int, is_complete: bool
    ) -> Iterator[tuple[str, Folded | None]]:
        if self._keep_layout:
            return ((text, None) for text in cut(chunks, is_complete=is_complete))
        return cut_folded(chunks, origin, is_complete=is_complete)


def plain_definition(definition: str) -> str:
    """Rewrite a `tokenizer.json` so that it never cuts, pads or finds special tokens in text."""
    tokenizer = json.loads(definition)
    tokenizer.update(truncation=None, padding=None, post_processor=None)
    if tokenizer["normalizer"] == _MARKS_EVERY_TEXT and not tokenizer["pre_tokenizer"]:
        # It would mark the start of each piece too, beside the space that stands there.
        marking = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"}
        tokenizer.update(normalizer=None, pre_tokenizer=marking | {"split": False})
    if tokenizer["model"]["type"] == "Unigram":
        # Here `<cls>` is an ordinary piece too. No text matches it once its name holds a space.
        for token in tokenizer["added_tokens"]:
            if token["special"]:
                token["content"] = f"special {token['content']}"
                if token["id"] < len(tokenizer["model"]["vocab"]):
                    tokenizer["model"]["vocab"][token["id"]][0] = token["content"]
    return json.dumps(tokenizer, ensure_ascii=False)
