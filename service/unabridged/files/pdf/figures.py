"""The pictures on a page that hold text which the page's own text does not give."""

import ctypes
from collections.abc import Sequence

import pypdfium2.raw as raw

from unabridged.files import lettering
from unabridged.files.layout.words import Box
from unabridged.files.pdf.bulk import call
from unabridged.files.pdf.scene import Scene, area, shared

_MARGIN = 0.13  # of the page's height; a picture within it is a letterhead
_PAINTED = (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_SHADING)


class Figures:
    """One for each file, since the same background may be on every page."""

    def __init__(self) -> None:
        self._known: dict[tuple[tuple[Box, int], ...], list[Box]] = {}

    def with_text(self, scene: Scene, layer: Sequence[Box]) -> list[Box]:
        """Not those that have a text layer, which is given."""
        _, bottom, _, top = scene.box
        low, high = bottom + _MARGIN * (top - bottom), top - _MARGIN * (top - bottom)
        key = tuple(
            (box, _content(picture.handle))
            for picture in scene.pictures
            if area(box := shared(picture.box, scene.box))
            and not lettering.is_icon(_size(box))
            and box[1] < high
            and box[3] > low
            and not any(area(shared(box, text)) for text in layer)
        )
        if key and key not in self._known:
            boxes = [box for box, _ in key]
            view = scene.view(boxes, (each for kind in _PAINTED for each in scene.of_kind(kind)))
            self._known[key] = [
                box for box in boxes if lettering.has_text(view.grey(box), _size(box))
            ]
        return self._known.get(key, [])


def _size(box: Box) -> lettering.Size:
    return box[2] - box[0], box[3] - box[1]


def _content(picture: int) -> int:
    """A hash of its bytes, which need not be decoded for that."""
    data = ctypes.create_string_buffer(call("FPDFImageObj_GetImageDataRaw", picture, None, 0))
    call("FPDFImageObj_GetImageDataRaw", picture, ctypes.addressof(data), len(data))
    return hash(data.raw)
