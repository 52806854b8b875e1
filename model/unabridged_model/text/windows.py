"""Overlapping windows over a stream of pieces."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from unabridged_model.text.folding import Folded
from unabridged_model.text.paragraphs import Paragraph
from unabridged_model.text.tokens import Ids, Mark, Piece


@dataclass(frozen=True)
class Window:
    """The document tokens of one pass, with the text around them."""

    index: int
    ids: Ids  # [tokens]
    offsets: Ids  # [tokens, 2], code points from the start of the document
    num_new: int  # the last this many tokens are in no earlier window
    start: Mark  # where `text` starts
    text: str  # whole pieces, which cover the tokens
    next_start: Mark | None  # where the next window can be resumed; None unless this one is full
    restart: Mark | None = None  # in place of that: where reading goes on without this memory
    paragraph: Paragraph | None = None  # if it is read apart
    keep_layout: bool = True
    following: int = 0  # the next token, if the windows look ahead and there is one

    def folded(self) -> Folded:
        """`text` as it was tokenised. What a task finds in this does not depend on layout."""
        return Folded.of(self.text, self.start.char, keep_layout=self.keep_layout)

    def excerpt(self, start: int, end: int) -> str:
        return self.text[max(start - self.start.char, 0) : end - self.start.char]

    def appended_to(self, text: str, start: int) -> str:
        """A text from `start` on, carried to the end of this. What has no tokens is left blank."""
        size = self.start.char - start
        return text[:size].ljust(size) + self.text if size > 0 else self.text[-size:]

    def page_at(self, char: int) -> int:
        """The page, from 1, that form feeds put a character on."""
        return 1 + self.start.page + self.text.count("\f", 0, char - self.start.char)


def slide(
    pieces: Iterable[Piece],
    *,
    room: int,
    overlap: int,
    first: int = 0,
    is_complete: bool = True,
    looks_ahead: bool = False,
) -> Iterator[Window]:
    """Yield windows from number `first` on; the short last one only if the text is complete.

    Window k holds tokens [k * step, k * step + room). `pieces` starts at or before window `first`.
    If it `looks_ahead`, a window waits for one more token, so the last never has a `next_start`.
    """
    step = room - overlap
    held: deque[Piece] = deque()
    index, num_tokens = first, 0

    def take(is_full: bool) -> Window:
        while held[0].start.token + len(held[0].ids) <= index * step:
            held.popleft()
        begin = index * step - held[0].start.token
        onward = np.concatenate([piece.ids for piece in held])[begin:]
        ids = onward[:room]
        starts = [piece.start for piece in held if piece.start.token <= (index + 1) * step]
        return Window(
            index=index,
            ids=ids,
            offsets=np.concatenate([piece.offsets for piece in held])[begin : begin + room],
            num_new=len(ids) - (overlap if index else 0),
            start=held[0].start,
            text="".join(piece.text for piece in held),
            next_start=starts[-1] if is_full else None,
            keep_layout=held[0].keep_layout,
            following=int(onward[room]) if looks_ahead and is_full else 0,
        )

    for piece in pieces:
        held.append(piece)
        num_tokens = piece.start.token + len(piece.ids)
        while num_tokens >= index * step + room + looks_ahead:
            yield take(is_full=True)
            index += 1
    if is_complete and num_tokens > (index * step + overlap if index else 0):
        yield take(is_full=False)
