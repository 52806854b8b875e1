"""Text to pieces that are tokenised apart.

Piece borders depend on the text alone, so it makes no difference how the text arrives.
"""

import re
from collections.abc import Iterable, Iterator

from unabridged_model.text.folding import JOINERS, Folded, fold

MIN_PIECE = 256  # code points; short, so that reading keeps close behind an upload
MAX_PIECE = 4096

# Normalisers drop these or turn them into spaces, which would make the space a double one.
_SOLID = r"[^\s\x00-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2581\ufeff\ufffd]"
_CUT = re.compile(rf"(?<={_SOLID}) (?={_SOLID})")


def cut(chunks: Iterable[str], *, is_complete: bool) -> Iterator[str]:
    """Regroup text into pieces. The open end of an incomplete text is held back."""
    text, start = "", 0
    for chunk in chunks:
        text, start = text[start:] + chunk, 0
        # A cut at MAX_PIECE needs its space and one more character.
        while (end := _piece_end(text, start, lookahead=2)) is not None:
            yield text[start:end]
            start = end
    if is_complete:
        # The last piece may be one over MAX_PIECE: no cut can be judged without what follows it.
        yield from filter(None, [text[start:]])


def cut_folded(
    chunks: Iterable[str], origin: int, *, is_complete: bool
) -> Iterator[tuple[str, Folded]]:
    """As `cut`, but by the folded text, which comes with each piece. Layout moves no border.

    A piece starts with a gap only if that is a space, so it folds alike without the text before it.
    """
    stretches: list[str] = []  # from `origin` on; joined only for a cut, as a gap has no limit
    folded = Folded.join([])
    for stretch, more in fold(chunks, origin):
        stretches.append(stretch)
        folded, start = Folded.join([folded, more]), 0
        if (end := _folded_end(folded.text, start)) is None:
            continue
        text, at = "".join(stretches), 0
        while end is not None:
            is_space = folded.text[end] == " "
            border = int(folded.places[end - 1] + 1 if is_space else folded.places[end]) - origin
            yield text[at:border], folded[start:end]
            at, start, end = border, end, _folded_end(folded.text, end)
        stretches, folded, origin = [text[at:]], folded[start:], origin + at
    if is_complete and stretches:
        yield "".join(stretches), folded


def _folded_end(text: str, start: int) -> int | None:
    # A leading space does not count, as the first piece's is dropped. A space comes with the
    # character after it, so one character past MAX_PIECE settles a cut.
    end = _piece_end(text, start + text.startswith(" ", start), lookahead=1)
    while end is not None and (text[end - 1] == " " or text[end] in JOINERS):
        end -= 1  # a forced cut leaves a space with what follows, and a joiner with what it follows
    return end


def _piece_end(text: str, start: int, lookahead: int) -> int | None:
    """Where the piece at `start` ends, or None if that depends on text still to come."""
    if space := _CUT.search(text, start + MIN_PIECE, start + MAX_PIECE + 2):
        return space.start()
    if len(text) < start + MAX_PIECE + lookahead:
        return None
    early = [space.start() for space in _CUT.finditer(text, start + 1, start + MIN_PIECE + 1)]
    return early[-1] if early else start + MAX_PIECE
