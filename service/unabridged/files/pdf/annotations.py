"""What was filled in, ticked, typed or struck out on a page after it was made."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files.layout.words import Box, Word, upright
from unabridged.files.symbols import TICKED, UNTICKED

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_NOT_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)
_COVERS = (
    *(raw.FPDF_ANNOT_SQUARE, raw.FPDF_ANNOT_CIRCLE, raw.FPDF_ANNOT_POLYGON, raw.FPDF_ANNOT_INK),
    *(
        raw.FPDF_ANNOT_LINE,
        raw.FPDF_ANNOT_HIGHLIGHT,
        raw.FPDF_ANNOT_REDACT,
        raw.FPDF_ANNOT_FREETEXT,
    ),
)
_SIZE = 10  # points, for text that is taken from an annotation and not from its drawing


@dataclass
class Annotations:
    texts: list[tuple[str, Box]] = field(default_factory=list)
    drawn: list[Box] = field(default_factory=list)  # where flattening adds to the page's text
    covers: list[Box] = field(default_factory=list)  # where one may hide the page's text
    strikes: list[Box] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)

    def place(self, words: list[Word], angle: int) -> list[Word]:
        """A page's words, with those of its annotations marked as added."""
        boxes = [upright(box, angle) for box in self.drawn]
        for word in words if boxes else ():
            word.is_added = not word.text.startswith("__") and any(
                left - 1 <= word.left < right and bottom - 1 <= word.base <= top
                for left, bottom, right, top in boxes
            )
        added = []
        for text, box in self.texts:
            left, bottom, right, top = upright(box, angle)
            base = max((bottom + top) / 2 - _SIZE / 3, top - 1.5 * _SIZE)
            labels = [
                word.base for word in words if bottom - 2 < word.base < top and word.left < left
            ]
            base = min(labels, key=lambda level: abs(level - base), default=base)
            right = min(right, left + len(text) * _SIZE)
            added.append(Word(text, left, right, base, _SIZE, angle, is_added=True))
        return words + added


def take_annotations(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Annotations:
    """Hide every annotation but those that are best read as they are drawn, or may cover text."""
    found, typed = Annotations(), []
    indexes = range(raw.FPDFPage_GetAnnotCount(page.raw))
    annotations = [each for n in indexes if (each := raw.FPDFPage_GetAnnot(page.raw, n))]
    for annotation in annotations:
        is_shown = not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN
        if is_shown and _take(pdf, annotation, found):
            continue
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if is_shown and kind in _COVERS:
            found.covers.append(_box(annotation))
            typed += [annotation] * (kind == raw.FPDF_ANNOT_FREETEXT)
        else:
            raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
    for annotation in typed if found.drawn else ():  # flattening would give their text again
        raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
    for annotation in annotations:
        raw.FPDFPage_CloseAnnot(annotation)
    return found


def _box(annotation: Any) -> Box:
    raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
    (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    return left, bottom, right, top


def _take(pdf: pdfium.PdfDocument, annotation: Any, found: Annotations) -> bool:
    """Whether it is to be flattened into the page."""
    kind, box = raw.FPDFAnnot_GetSubtype(annotation), _box(annotation)
    if kind in _NOT_COMMENTS:
        return False
    text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    form = pdf.formenv.raw if pdf.formenv else None
    if kind == raw.FPDF_ANNOT_WIDGET:
        role = raw.FPDFAnnot_GetFormFieldType(form, annotation)
        state = _string(raw.FPDFAnnot_GetStringValue, annotation, b"AS")
        if role in _BOXES or state:
            is_ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, annotation)
            text = TICKED if is_ticked else UNTICKED
        elif role == raw.FPDF_FORMFIELD_LISTBOX:
            text = ", ".join(
                _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, n)
                for n in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
                if raw.FPDFAnnot_IsOptionSelected(form, annotation, n)
            )
        elif _is_typed_as_shown(form, annotation, role):
            text = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
        else:
            found.drawn.append(box)
            return True
    elif kind in (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_WATERMARK) or (
        kind == raw.FPDF_ANNOT_FREETEXT and not text
    ):
        found.drawn += [box] if kind == raw.FPDF_ANNOT_FREETEXT else [(0, 0, 0, 0)]
        return True
    elif kind != raw.FPDF_ANNOT_FREETEXT:
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            found.strikes += _quads(annotation) or [box]
        found.comments += [f"[Comment: {text}]"] * bool(text)
        return False
    found.texts += [(text, box)] * bool(text)
    return False


def _is_typed_as_shown(form: Any, annotation: Any, role: int) -> bool:
    """A script may show 1850 as $1,850.00, and a password shows as dots."""
    return bool(
        role == raw.FPDF_FORMFIELD_TEXTFIELD
        and not raw.FPDFAnnot_HasKey(annotation, b"AA")
        and not raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        and _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    )


def _quads(annotation: Any) -> list[Box]:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    return boxes


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, raw.FPDF_WIDESTRING), len(buffer))
    return " ".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").split())
