"""A page's objects, each with its place on the page and its turn in the painting."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files.layout.words import Box
from unabridged.files.pdf.boxes import area, around, shared
from unabridged.files.pdf.bulk import address, call, outputs, results

if TYPE_CHECKING:
    from unabridged.files.pdf.views import View

_MAX_DEPTH = 15


class Shape(NamedTuple):
    handle: int
    turn: float
    box: Box


class Group(NamedTuple):
    """What the page, or a form on it, paints itself."""

    handles: list[int]
    kinds: list[int]
    matrix: pdfium.PdfMatrix
    forms: tuple[tuple[int, pdfium.PdfMatrix], ...]  # that it lies in, each with its own group's
    first_turn: float
    step: float

    def of_kind(self, kind: int) -> list[int]:
        return list(itertools.compress(self.handles, map(kind.__eq__, self.kinds)))

    def shapes(self, kind: int) -> list[Shape]:
        handles = self.of_kind(kind)
        turns = itertools.compress(
            itertools.count(self.first_turn, self.step), map(kind.__eq__, self.kinds)
        )
        boxes = zip(*outputs("FPDFPageObj_GetBounds", handles, None, "f", 4, 4), strict=True)
        placed = itertools.starmap(self.matrix.on_rect, boxes) if self.forms else boxes
        return list(map(Shape, handles, turns, placed))


class Scene:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self.page = page
        self.box: Box = page.get_bbox()
        indexes = range(raw.FPDFPage_CountObjects(page.raw))
        handles = results("FPDFPage_GetObject", indexes, address(page.raw))
        self.groups = list(_groups(handles, pdfium.PdfMatrix(), (), 0, 1))

    def of_kind(self, kind: int) -> list[int]:
        return [handle for group in self.groups for handle in group.of_kind(kind)]

    def shapes(self, kind: int) -> list[Shape]:
        return [shape for group in self.groups for shape in group.shapes(kind)]

    @cached_property
    def pictures(self) -> list[Shape]:
        return self.shapes(raw.FPDF_PAGEOBJ_IMAGE)

    @cached_property
    def picture_share(self) -> float:
        return sum(area(shared(x.box, self.box)) for x in self.pictures) / (area(self.box) or 1)

    @contextlib.contextmanager
    def without(self, handles: Iterable[int]) -> Iterator[None]:
        """These are not painted."""
        handles = list(handles)
        for handle in handles:
            call("FPDFPageObj_SetIsActive", handle, False)
        try:
            yield
        finally:
            for handle in handles:
                call("FPDFPageObj_SetIsActive", handle, True)

    def view(self, boxes: Iterable[Box], without: Iterable[int] = ()) -> "View":
        """The part of the page that holds these boxes, as it is shown."""
        from unabridged.files.pdf.views import View  # few pages need one, or numpy

        with self.without(without):
            return View(self.page, around(boxes))


def _groups(
    handles: list[int],
    matrix: pdfium.PdfMatrix,
    forms: tuple[tuple[int, pdfium.PdfMatrix], ...],
    first_turn: float,
    step: float,
) -> Iterator[Group]:
    kinds = results("FPDFPageObj_GetType", handles)
    yield Group(handles, kinds, matrix, forms, first_turn, step)
    if raw.FPDF_PAGEOBJ_FORM not in kinds or len(forms) >= _MAX_DEPTH:
        return
    for index, form in enumerate(handles):
        if kinds[index] == raw.FPDF_PAGEOBJ_FORM:
            count = max(call("FPDFFormObj_CountObjects", form), 0)
            inner = results("FPDFFormObj_GetObject", range(count), form)
            place = matrix_of(form, matrix), (*forms, (form, matrix))
            yield from _groups(inner, *place, first_turn + index * step, step / (count + 1))


def matrix_of(shape: int, outer: pdfium.PdfMatrix) -> pdfium.PdfMatrix:
    own = outputs("FPDFPageObj_GetMatrix", [shape], None, "f", 6)
    return pdfium.PdfMatrix(*(value for [value] in own)).multiply(outer)
