"""The text objects that a person may not see. Few are, so few pages have to be rendered."""

import bisect
import ctypes
import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files.layout.words import Box
from unabridged.files.pdf.boxes import around, hides
from unabridged.files.pdf.bulk import address, call, outputs, results
from unabridged.files.pdf.scene import Group, Scene, Shape

_Colour = tuple[float, ...]  # red, green, blue and opacity, to 255

_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_PAPER = (255, 255, 255, 255)
_ALIKE = 40  # the difference between colours that may be hard to tell apart
_MIN_COVER = 3  # points
_SMALL_FORM = 50  # objects; PDFium does not say if such a form is switched off or masked
_MAX_PAIRS = 5_000_000  # on a map with more, it is quicker to draw the page
_NOWHERE = (0, 0, 0, 0)


class Suspects:
    def __init__(self, scene: Scene, annotations: Sequence[Box]) -> None:
        self.texts: list[Shape] = []
        self.unpainted: set[int] = set()  # as a scan's text layer is
        self.doubtful: set[int] = set()
        self.covers = [Shape(0, math.inf, box) for box in annotations]
        self._colours: dict[int, _Colour] = {}
        for group in scene.groups:
            self._add_texts(group)
            self._add_fills(group)
        self.covers += scene.pictures + scene.shapes(raw.FPDF_PAGEOBJ_SHADING)
        self._find_covered()
        self.doubtful -= self.unpainted

    def _add_texts(self, group: Group) -> None:
        self.texts += (texts := group.shapes(raw.FPDF_PAGEOBJ_TEXT))
        handles = [text.handle for text in texts]
        modes = results("FPDFTextObj_GetTextRenderMode", handles)
        colours = _colours("Fill", handles)
        self._colours.update(zip(handles, colours, strict=True))
        faint = {each for each in set(colours) if each[3] < _ALIKE or _are_alike(each, _PAPER)}
        for handle, mode, colour in zip(handles, modes, colours, strict=True):
            if mode in _UNPAINTED or not (mode or colour[3]):
                self.unpainted.add(handle)
            elif colour in faint or mode == raw.FPDF_TEXTRENDERMODE_STROKE:
                self.doubtful.add(handle)
        if texts and group.forms and len(group.handles) <= _SMALL_FORM:
            self.doubtful.update(handles)
        elif texts:
            self.doubtful.update(_in_layers(handles), _clipped(texts, group))

    def _add_fills(self, group: Group) -> None:
        paths = [
            path
            for path in group.shapes(raw.FPDF_PAGEOBJ_PATH)
            if path.box[2] - path.box[0] > _MIN_COVER < path.box[3] - path.box[1]
        ]
        handles = [path.handle for path in paths]
        fills, _ = outputs("FPDFPath_GetDrawMode", handles, None, "i", 2, 2)
        [widths] = outputs("FPDFPageObj_GetStrokeWidth", handles, None, "f", 1)
        for side, wanted in (
            ("Fill", list(fills)),
            (
                "Stroke",
                [not x and width > _MIN_COVER for x, width in zip(fills, widths, strict=True)],
            ),
        ):
            self.covers += itertools.compress(paths, wanted)
            own = list(itertools.compress(handles, wanted))
            self._colours.update(zip(own, _colours(side, own), strict=True))

    def _find_covered(self) -> None:
        """By something painted later, or lost against something painted before."""
        if len(self.covers) * len(self.texts) > _MAX_PAIRS:
            self.doubtful.update(text.handle for text in self.texts)
            return
        texts = sorted(self.texts, key=lambda text: text.box[1]) if self.covers else []
        bottoms = [text.box[1] for text in texts]
        tallest = max((text.box[3] - text.box[1] for text in texts), default=0)
        for cover in self.covers:
            left, bottom, right, top = cover.box
            ground = self._colours.get(cover.handle)
            for text in texts[
                bisect.bisect(bottoms, bottom - tallest) : bisect.bisect(bottoms, top)
            ]:
                if text.box[2] < left or right < text.box[0]:
                    continue
                if cover.turn > text.turn:
                    may_hide = True
                elif ground:
                    may_hide = _are_alike(ground, self._colours[text.handle])
                else:  # a picture may be a black bar
                    may_hide = top - bottom < 4 * (text.box[3] - text.box[1])
                if may_hide and hides(cover.box, text.box):
                    self.doubtful.add(text.handle)


def _colours(side: str, handles: list[int]) -> list[_Colour]:
    return list(zip(*outputs(f"FPDFPageObj_Get{side}Color", handles, None, "I", 4, 4), strict=True))


@functools.lru_cache(1024)
def _are_alike(one: _Colour, other: _Colour) -> bool:
    return all(abs(a - b) < _ALIKE for a, b in zip(one[:3], other[:3], strict=True))


def _in_layers(handles: list[int]) -> Iterator[int]:
    """Those that are optional content, which may be switched off."""
    is_layer: dict[int, bool] = {}
    name, size = ctypes.create_string_buffer(64), ctypes.c_ulong()
    for handle, count in zip(handles, results("FPDFPageObj_CountMarks", handles), strict=True):
        for index in range(count):
            if (mark := call("FPDFPageObj_GetMark", handle, index)) not in is_layer:
                call("FPDFPageObjMark_GetName", mark, address(name), 64, ctypes.addressof(size))
                is_layer[mark] = name.raw[: size.value] == "OC\0".encode("utf-16-le")
            if is_layer[mark]:
                yield handle


def _clipped(texts: list[Shape], group: Group) -> Iterator[int]:
    """Those that reach out of a clipping path, or have one that is not a box."""
    known: dict[int, Box] = {}
    outer = [
        box
        for form, matrix in group.forms
        for box in _clip_boxes(call("FPDFPageObj_GetClipPath", form), matrix, known)
    ]
    clips = results("FPDFPageObj_GetClipPath", [text.handle for text in texts])
    for text, clip, count in zip(
        texts, clips, results("FPDFClipPath_CountPaths", clips), strict=True
    ):
        if count > 0 or outer:
            left, bottom, right, top = text.box
            slack = min(right - left, top - bottom) / 3
            if any(
                max(box[0] - left, box[1] - bottom, right - box[2], top - box[3]) > slack
                for box in (*outer, *_clip_boxes(clip, group.matrix, known))
            ):
                yield text.handle


def _clip_boxes(clip: int, matrix: pdfium.PdfMatrix, known: dict[int, Box]) -> Iterator[Box]:
    """Many objects share a path, so each is known by the address of its first point."""
    for path in range(call("FPDFClipPath_CountPaths", clip)):
        if (first := call("FPDFClipPath_GetPathSegment", clip, path, 0)) not in known:
            known[first] = _NOWHERE
            if 4 <= (count := call("FPDFClipPath_CountPathSegments", clip, path)) <= 6:
                segments = [
                    call("FPDFClipPath_GetPathSegment", clip, path, n) for n in range(count)
                ]
                points = map(
                    matrix.on_point, *outputs("FPDFPathSegment_GetPoint", segments, None, "f", 2, 2)
                )
                known[first] = around((x, y, x, y) for x, y in points)
        yield known[first]
