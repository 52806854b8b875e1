"""The straight lines and the small squares that a page draws."""

import itertools
import math
from dataclasses import dataclass, field

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files.layout.words import Box, Rule, turned, upright
from unabridged.files.pdf.bulk import call, outputs, results
from unabridged.files.pdf.scene import Scene, matrix_of

_THIN = 2.5  # points
_MIN_CELL = 12
_MAX_SHAPES = 200  # more, or a longer path, make a picture
_MAX_SEGMENTS = 1000


@dataclass
class Drawings:
    angle: int  # of the page's text
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    squares: list[Box] = field(default_factory=list)  # small ones
    num_paths: int = 0

    def add_line(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        (x0, y0), (x1, y1) = turned(*start, self.angle), turned(*end, self.angle)
        if abs(y1 - y0) <= _THIN < abs(x1 - x0):
            self.across.append(Rule((y0 + y1) / 2, min(x0, x1), max(x0, x1)))
        elif abs(x1 - x0) <= _THIN < abs(y1 - y0):
            self.down.append(Rule((x0 + x1) / 2, min(y0, y1), max(y0, y1)))

    def add_scene(self, scene: Scene) -> None:
        for group in scene.groups:
            paths, num_texts = (
                group.of_kind(raw.FPDF_PAGEOBJ_PATH),
                group.kinds.count(raw.FPDF_PAGEOBJ_TEXT),
            )
            self._add_paths(paths, group.matrix, len(paths) > 10 * num_texts)

    def _add_paths(self, paths: list[int], outer: pdfium.PdfMatrix, is_figure: bool) -> None:
        self.num_paths += len(paths)
        if len(paths) > _MAX_SHAPES and is_figure:
            return
        scale, wide = math.hypot(outer.a, outer.b), []
        bounds = outputs("FPDFPageObj_GetBounds", paths, None, "f", 4, 4)
        for path, left, bottom, right, top in zip(paths, *bounds, strict=True):
            width, height = (right - left) * scale, (top - bottom) * scale
            if width <= _THIN >= height:
                continue
            if width > _THIN < height:
                wide += [path] * (max(width, height) > _MIN_CELL)
                if 7 < width < 17 and abs(width - height) < 1:
                    self.squares.append(
                        upright(outer.on_rect(left, bottom, right, top), self.angle)
                    )
            elif width > height:  # bounds reach past a line's ends
                pad = (top - bottom) / 4
                self.add_line(outer.on_point(left + pad, bottom), outer.on_point(right - pad, top))
            else:
                self.add_line(outer.on_point(left, bottom), outer.on_point(right, top))
        for path in wide if len(wide) <= _MAX_SHAPES else ():
            self._add_path(path, outer)

    def _add_path(self, path: int, outer: pdfium.PdfMatrix) -> None:
        """A grid, a box or a thick line."""
        count = call("FPDFPath_CountSegments", path)
        head = results("FPDFPath_GetPathSegment", range(1, min(count, 7)), path)
        kinds = results("FPDFPathSegment_GetType", head)
        if raw.FPDF_SEGMENT_BEZIERTO in kinds or (
            count > 6 and raw.FPDF_SEGMENT_MOVETO not in kinds
        ):
            return  # a curve shows early, and may have thousands of segments
        segments = results("FPDFPath_GetPathSegment", range(min(count, _MAX_SEGMENTS)), path)
        kinds = results("FPDFPathSegment_GetType", segments)
        if raw.FPDF_SEGMENT_BEZIERTO in kinds or count > 6 * kinds.count(raw.FPDF_SEGMENT_MOVETO):
            return
        columns = outputs("FPDFPathSegment_GetPoint", segments, None, "f", 2, 2)
        points = list(map(matrix_of(path, outer).on_point, *columns))
        _, [is_stroked] = outputs("FPDFPath_GetDrawMode", [path], None, "i", 2, 2)
        starts = [n for n, kind in enumerate(kinds) if kind == raw.FPDF_SEGMENT_MOVETO]
        for start, end in itertools.pairwise([*starts, len(points)]):
            if is_stroked:
                for line in itertools.pairwise(points[start:end]):
                    self.add_line(*line)
            else:  # Word and browsers draw a line as a thin rectangle
                xs, ys = zip(*points[start:end], strict=True)
                self.add_line((min(xs), min(ys)), (max(xs), max(ys)))
