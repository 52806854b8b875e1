"""A part of a page in pixels, for what its objects alone do not tell."""

import math
from collections.abc import Callable

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from unabridged.files.layout.words import Box
from unabridged.files.pdf.boxes import area, shared

_SCALE = 2  # pixels to a point
_MAX_SIDE = 2500  # pixels
_FAINTEST = 10  # of 255: a smaller change of colour is not seen
_INK = 48
_DARK = 80


class View:
    def __init__(self, page: pdfium.PdfPage, box: Box) -> None:
        left, bottom, right, top = page.get_bbox()
        if not area(box := shared(box, (left, bottom, right, top))):
            box = left, bottom, left, bottom
        self._scale = min(_SCALE, _MAX_SIDE / max(box[2] - box[0], box[3] - box[1], 1))
        margins = box[0] - left, box[1] - bottom, right - box[2], top - box[3]
        crop = [max(margin - 3 / self._scale, 0) for margin in margins]
        self._left = left * self._scale + math.ceil(crop[0] * self._scale)
        self._top = top * self._scale - math.ceil(crop[3] * self._scale)
        rotation = page.get_rotation()
        page.set_rotation(0)
        bitmap = page.render(self._scale, crop=crop, may_draw_forms=False)
        page.set_rotation(rotation)
        self._pixels: NDArray[np.uint8] = bitmap.to_numpy()[..., :3].copy()

    def pixels(self, box: Box) -> NDArray[np.int16]:
        """By row, column and colour."""
        return self._pixels[self._window(box)].astype(np.int16)

    def _window(self, box: Box) -> tuple[slice, slice]:
        left, right = box[0] * self._scale - self._left, box[2] * self._scale - self._left
        bottom, top = self._top - box[1] * self._scale, self._top - box[3] * self._scale
        rows = slice(int(max(top, 0)), int(max(bottom, 0)) + 1)
        return rows, slice(int(max(left, 0)), int(max(right, 0)) + 1)

    def grey(self, box: Box) -> NDArray[np.int16]:
        part = self.pixels(box)
        return (part[..., 0] + part[..., 1] + part[..., 2]) // 3

    def changes(self, other: "View") -> Callable[[Box], bool]:
        """A test of whether another view of the same part differs within a box."""
        one, two = self._pixels, other._pixels
        is_changed = np.maximum(one, two) - np.minimum(one, two) > _FAINTEST
        return lambda box: bool(np.count_nonzero(is_changed[self._window(box)]))

    def has_ink(self, box: Box) -> bool:
        """Whether the colour changes within it, both across and down."""
        part = self.pixels(box)
        return bool(part.size and min(np.ptp(part, axis).max() for axis in (0, 1)) > _INK)

    def is_dark(self, box: Box) -> bool:
        part = self.pixels(box)
        return bool(part.size and np.median(part.max(2)) < _DARK)
