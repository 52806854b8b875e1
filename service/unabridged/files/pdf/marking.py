"""A PDF's page as a picture, with a stretch of its extracted text marked. It runs in the child."""

import ctypes
import math
import operator
import re
import struct
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import takewhile

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from unabridged.files.pdf.reader import open_pdf
from unabridged_client.errors import InputError

_SIDE = 1800  # pixels along the longer side
_MARKER = np.array([255, 209, 102]) / 255
_PAD = 3  # pixels
_CONTEXT, _TELLING = 400, 6  # letters round a quote: those compared, and the fewest that must agree


def marked_page(
    data: bytes, number: int, text: str, start: int, end: int
) -> tuple[bytes, list[float] | None]:
    """A PNG, and the left, top, right and bottom of what is marked, as shares of its sides.

    `text` is what was extracted from this page, and the offsets are within it.
    """
    try:
        with open_pdf(data) as pdf:
            page = pdf[number - 1]
            bitmap = page.render(_SIDE / max(*page.get_size(), 1), rev_byteorder=True)
            pixels = bitmap.to_numpy()[..., :3].copy()
            boxes = list(_boxes(page, (bitmap.width, bitmap.height), text, start, end))
    except pdfium.PdfiumError:
        raise InputError(f"Page {number} of the PDF is damaged.") from None
    is_marked = np.zeros(pixels.shape[:2], bool)
    for left, top, right, bottom in boxes:
        is_marked[top:bottom, left:right] = True
    pixels[is_marked] = pixels[is_marked] * _MARKER
    rows, columns = np.nonzero(is_marked)
    if not rows.size:
        return _png(pixels), None
    extent = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
    return _png(pixels), (extent / np.tile(is_marked.shape[::-1], 2)).round(4).tolist()


def _boxes(
    page: pdfium.PdfPage, size: tuple[int, int], text: str, start: int, end: int
) -> Iterator[tuple[int, int, int, int]]:
    """In pixels, one for each run of characters."""
    layer = page.get_textpage()
    codes = (raw.FPDFText_GetUnicode(layer.raw, n) for n in range(layer.count_chars()))
    drawn = "".join(chr(code) if code < 0x110000 else " " for code in codes)

    def pixel(x: float, y: float) -> tuple[int, int]:
        across, down = ctypes.c_int(), ctypes.c_int()
        raw.FPDF_PageToDevice(page.raw, 0, 0, *size, 0, x, y, across, down)
        return across.value, down.value

    for first, stop in places(drawn, text, start, end):
        for number in range(layer.count_rects(first, stop - first)):
            box = layer.get_rect(number)
            if all(map(math.isfinite, box)):
                xs, ys = zip(pixel(*box[:2]), pixel(*box[2:]), strict=True)
                edges = min(xs) - _PAD, min(ys) - _PAD, max(xs) + _PAD, max(ys) + _PAD
                left, top, right, bottom = (max(edge, 0) for edge in edges)
                yield left, top, right, bottom


def places(drawn: str, text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Where `text[start:end]` is among a page's characters, which may be drawn in another order.

    It is found by its letters and digits, whole or else line by line. What could be in two places
    is in neither.
    """
    (theirs, indexes), (ours, offsets) = _letters(drawn), _letters(text)

    def place(start: int, end: int) -> Iterator[tuple[int, int]]:
        first, stop = np.searchsorted(offsets, [start, end]).tolist()
        if first < stop and (at := _find(theirs, ours, first, stop)) is not None:
            low, high = indexes[at], indexes[at + stop - first - 1] + 1
            before, after = text[start : offsets[first]], text[offsets[stop - 1] + 1 : end]
            yield (
                low - _shared(before[::-1], drawn[:low][::-1]),
                high + _shared(after, drawn[high:]),
            )

    lines = re.compile(r"[^\n\t]+").finditer(text, start, end)
    return [*place(start, end)] or [each for line in lines for each in place(*line.span())]


def _find(theirs: str, ours: str, first: int, stop: int) -> int | None:
    quote = ours[first:stop]
    before, after = ours[max(first - _CONTEXT, 0) : first][::-1], ours[stop : stop + _CONTEXT]
    found = [match.start() for match in re.finditer(f"(?={re.escape(quote)})", theirs)]
    if len(found) == 1 == ours.count(quote):
        return found[0]

    def agreement(at: int) -> int:
        behind, ahead = theirs[max(at - _CONTEXT, 0) : at], theirs[at + len(quote) :][:_CONTEXT]
        return _shared(before, behind[::-1]) + _shared(after, ahead)

    ranked = sorted([(_TELLING - 1, -1), *((agreement(at), at) for at in found)], reverse=True)
    (best, at), *others = ranked
    return at if at >= 0 and best > others[0][0] else None


def _shared(one: str, other: str) -> int:
    return sum(takewhile(bool, map(operator.eq, one, other)))


def _letters(characters: Iterable[str]) -> tuple[str, list[int]]:
    """Without ligatures, accents or case, and the index that each came from."""
    pairs = [
        (letter, index)
        for index, character in enumerate(characters)
        for letter in unicodedata.normalize("NFKD", character).casefold()
        if letter.isalnum()
    ]
    return "".join(letter for letter, _ in pairs), [index for _, index in pairs]


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """Pillow comes only with the `ocr` extra."""
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with its filter: none
    header = struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 3), b"IEND"
    framed = (struct.pack(f">I{len(x)}sI", len(x) - 4, x, zlib.crc32(x)) for x in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
