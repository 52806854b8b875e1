"""What is trained on: a document's tokens, under the layout of one task."""

import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from unabridged_client.errors import InputError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.datasets.dataset import Annotation, Document, Span
from unabridged_model.reading.task import tokenise_question
from unabridged_model.runtime.layout import Layout
from unabridged_model.text.tokens import Ids, Piece
from unabridged_model.text.windows import Window

PASSAGE_WINDOWS = 8


@dataclass(frozen=True, eq=False)
class Example:
    """One reading. A document's questions share its pieces; windows are cut as they are needed."""

    pieces: Sequence[Piece]
    layout: Layout
    num_windows: int = 0
    num_tokens: int = 0  # in all its windows, overlaps included
    first: int = 0  # window
    labels: tuple[str, ...] = ()
    answers: tuple[Span, ...] = ()
    answer_tokens: tuple[tuple[int, int], ...] = ()  # each answer's first and last, in the document
    spans: tuple[Annotation, ...] = ()

    def windows(self) -> Iterator[Window]:
        return islice(_slide(self.pieces, self.layout, self.first), self.num_windows)


def examples_of(documents: Sequence[Document], bundle: Bundle) -> list[Example]:
    """One for each question, or for each document that has none."""
    examples = []
    for document in documents:
        pieces = _tokenise(document, bundle)
        if not document.questions:
            [whole] = _runs(pieces, Layout(bundle.manifest))
            examples.append(replace(whole, labels=document.labels, spans=document.spans))
        offsets = np.concatenate([piece.offsets for piece in pieces])
        for question in document.questions:
            try:
                asked = tokenise_question(bundle, question.text)
                tokens = tuple(_tokens_of(answer, offsets) for answer in question.answers)
            except InputError as error:
                raise InputError(f"{question.place}: {error}") from None
            [whole] = _runs(pieces, Layout(bundle.manifest, asked))
            examples.append(replace(whole, answers=question.answers, answer_tokens=tokens))
    return examples


def passages_of(
    documents: Sequence[Document], bundle: Bundle, length: int = PASSAGE_WINDOWS
) -> list[Example]:
    """Runs of `length` windows, so that a book makes many steps. Each starts without memory."""
    return [
        replace(run, spans=document.spans)
        for document in documents
        for run in _runs(_tokenise(document, bundle), Layout(bundle.manifest), length)
    ]


def pieces_from(pieces: Sequence[Piece], token: int) -> Iterator[Piece]:
    """The piece that holds this token, and those after it."""
    start = bisect_right(pieces, token, key=lambda piece: piece.start.token) - 1
    return (pieces[number] for number in range(start, len(pieces)))


def _tokenise(document: Document, bundle: Bundle) -> list[Piece]:
    pieces = list(bundle.tokenizer.pieces([document.text]))
    if not any(len(piece.ids) for piece in pieces):
        raise InputError(f"{document.place}: there is no text that this model can read.")
    return pieces


def _tokens_of(answer: Span, offsets: Ids) -> tuple[int, int]:
    [inside] = np.nonzero((offsets[:, 1] > answer.start) & (offsets[:, 0] < answer.end))
    if not len(inside):
        raise InputError(f"The answer {answer.text!r} holds nothing that this model can read.")
    return int(inside[0]), int(inside[-1])


def _runs(pieces: Sequence[Piece], layout: Layout, length: int = sys.maxsize) -> Iterator[Example]:
    sizes = [len(window.ids) for window in _slide(pieces, layout)]
    for first in range(0, len(sizes), length):
        run = sizes[first : first + length]
        yield Example(pieces, layout, len(run), sum(run), first)


def _slide(pieces: Sequence[Piece], layout: Layout, first: int = 0) -> Iterator[Window]:
    return layout.windows(pieces_from(pieces, first * layout.step), first)
