"""The pictures on a page that hold text which the page's own text does not give."""

import ctypes
import hashlib
from collections.abc import Container, Sequence

import pypdfium2.raw as raw

from unabridged.files import lettering
from unabridged.files.layout.words import Box
from unabridged.files.pdf.boxes import area, shared
from unabridged.files.pdf.bulk import call
from unabridged.files.pdf.scene import Scene

_MARGIN = 0.13  # of the page's height; a picture within it is a letterhead
_PAINTED = (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_SHADING)


def new_figures(scene: Scene, layer: Sequence[Box], known: Container[str]) -> dict[str, Box]:
    """By digest. Not icons, nor those under a text `layer`, nor a background seen before."""
    _, bottom, _, top = scene.box
    low, high = bottom + _MARGIN * (top - bottom), top - _MARGIN * (top - bottom)
    return {
        digest: box
        for picture in scene.pictures
        if not lettering.is_icon(_size(box := shared(picture.box, scene.box)))
        and box[1] < high
        and box[3] > low
        and not any(area(shared(box, text)) for text in layer)
        and (digest := _digest(picture.handle, box)) not in known
    }


def with_text(scene: Scene, boxes: Sequence[Box]) -> list[Box]:
    if not boxes:
        return []
    view = scene.view(boxes, (each for kind in _PAINTED for each in scene.of_kind(kind)))
    return [box for box in boxes if lettering.has_text(view.grey(box), _size(box))]


def _size(box: Box) -> lettering.Size:
    return box[2] - box[0], box[3] - box[1]


def _digest(picture: int, box: Box) -> str:
    """Of its place and its bytes, which need not be decoded for that."""
    data = ctypes.create_string_buffer(call("FPDFImageObj_GetImageDataRaw", picture, None, 0))
    call("FPDFImageObj_GetImageDataRaw", picture, ctypes.addressof(data), len(data))
    return hashlib.sha256(data.raw + repr(list(map(round, box))).encode()).hexdigest()[:16]
