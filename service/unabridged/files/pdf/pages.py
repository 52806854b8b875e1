"""One page of a PDF, from its text layer or else by OCR."""

import contextlib
import math
import re
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum
from typing import Self

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files import lettering, ocr
from unabridged.files.budget import Fields, Lost
from unabridged.files.caveats import Caveat
from unabridged.files.content import page_ranges
from unabridged.files.layout.order import arrange
from unabridged.files.layout.words import Rule, Word, upright
from unabridged.files.pdf.annotations import Annotations, take_annotations
from unabridged.files.pdf.boxes import area
from unabridged.files.pdf.characters import Characters
from unabridged.files.pdf.drawings import Drawings
from unabridged.files.pdf.figures import new_figures, with_text
from unabridged.files.pdf.margins import Line, lines_of
from unabridged.files.pdf.rules import has_drawn_boxes, join_fractions, part_cells, strike_out
from unabridged.files.pdf.scene import Scene
from unabridged.files.pdf.unseen import find_unseen
from unabridged_client.errors import InputError

_STAMP = 0.04  # the share of a page that a scanner's or a court's stamp may cover
_MIN_OUTLINES = 50  # drawn shapes on a page without text that may be letters
_TELLING = re.compile(r"\d|\w{3}|[\u2e80-\ud7af]")  # more than a stray letter of a figure
_NOISE = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LOST = "[\ue000-\uf8e4\ufffd]"  # the last private codes are the pieces of large brackets
_LOST_IN_VALUE = re.compile(rf"{_LOST}(?:(?<=\d.)|(?<=\d .)|(?=\d))")


class Unread(Enum):
    SCANNED = "scanned, or pictures without text"
    GARBLED = "set in fonts that do not say which characters they show"
    DAMAGED = "damaged"


class Doubt(Enum):
    """Each is a warning's kind and words."""

    STRUCK = "notice", "Struck-out text was left out: {}."
    UNSEEN = "notice", "Text that is invisible, covered or off the page was left out: {}."
    BLACKED_OUT = "unread", "Text that is blacked out was left out: {}."
    PICTURE = "unread", "Pictures that seem to hold text were not read: {}."
    CROSSED = "notice", "A line runs through text that was kept, and may strike it out: {}."
    COLUMNS = "notice", "Text side by side was read row by row, and may be separate columns: {}."
    SYMBOL = "notice", "A symbol beside a number does not say which character it is: {}."
    BOXES = "unread", "Tick boxes are drawn as shapes, so which are ticked was not read: {}."
    NUMBER = (
        "notice",
        "A number in the margin was left out as a page number, and may be a value: {}.",
    )
    FAINT = "unread", "Some text was too unclear for OCR, and is missing or may be wrong: {}."

    def on(self, pages: list[int]) -> Caveat:
        return Caveat(self.value[0], self.value[1].format(page_ranges(pages)))


@dataclass
class Page:
    lines: list[Line] = field(default_factory=list)
    unread: Unread | Lost | None = None
    obstacle: str = ""  # why OCR did not read it
    is_ocr: bool = False
    doubts: list[Doubt] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)  # digests of the pictures first seen on it

    @property
    def fault(self) -> tuple[str, str] | None:
        """Why it was not read, and what stood in the way."""
        if isinstance(self.unread, Unread):
            return self.unread.value, self.obstacle
        return self.unread.value if self.unread else None

    def dump(self) -> Fields:
        """The service stores this, so a change needs a new format of its saved pages."""
        return {
            "lines": [[x.text, x.height, x.size, x.is_marginal] for x in self.lines],
            "unread": self.unread and self.unread.name,
            "obstacle": self.obstacle,
            "is_ocr": self.is_ocr,
            "doubts": [doubt.name for doubt in self.doubts],
            "figures": self.figures,
        }

    @classmethod
    def load(cls, fields: Fields | Lost) -> Self:
        if isinstance(fields, Lost):
            return cls(unread=fields)
        return cls(
            [Line(*line) for line in fields["lines"]],
            fields["unread"] and Unread[fields["unread"]],
            fields["obstacle"],
            fields["is_ocr"],
            [Doubt[name] for name in fields["doubts"]],
            fields.get("figures", []),
        )


def read_page(pdf: pdfium.PdfDocument, index: int, known: Container[str]) -> Page:
    """`known` has the `figures` of the pages before it."""
    try:
        return _read_flattened(pdf, index, known)
    except pdfium.PdfiumError:
        return Page(unread=Unread.DAMAGED)


def _read_flattened(pdf: pdfium.PdfDocument, index: int, known: Container[str]) -> Page:
    with contextlib.closing(pdf[index]) as page:
        annotations = take_annotations(pdf, page)
        if not annotations.drawn:
            return _read(page, annotations, known)
        raw.FPDFPage_Flatten(
            page.raw, raw.FLAT_NORMALDISPLAY
        )  # shows from the page's next loading on
    with contextlib.closing(pdf[index]) as page:
        return _read(page, annotations, known)


def _read(page: pdfium.PdfPage, annotations: Annotations, known: Container[str]) -> Page:
    rotation, characters, scene = page.get_rotation(), Characters(page), Scene(page)
    unseen = find_unseen(scene, characters, annotations.covers)
    characters.leave_out(unseen.indexes)
    angle, words = characters.angle, characters.words()
    drawings = Drawings(angle)
    drawings.add_scene(scene)
    unread = _fault(words, drawings, scene)
    for left, bottom, right, top in (upright(box, angle) for box in annotations.strikes):
        drawings.across.append(Rule(bottom + 0.45 * (top - bottom), left, right))

    words = [] if unread is Unread.GARBLED else words
    words = part_cells(words, drawings, characters) if drawings.down else words
    is_struck = is_crossed = False
    if drawings.across:
        words = join_fractions(words, drawings)
        is_struck, is_crossed = strike_out(words, drawings, characters)
    rows, may_be_columns = arrange(annotations.place(words, angle), angle)
    _, bottom, _, top = upright(page.get_bbox(), angle)
    result = Page(lines_of(rows, drawings, bottom, top), unread)
    doubts = {
        Doubt.STRUCK: is_struck,
        Doubt.UNSEEN: bool(_TELLING.search("".join(characters.unseen)))
        and not unseen.is_blacked_out,
        Doubt.BLACKED_OUT: unseen.is_blacked_out,
        Doubt.CROSSED: is_crossed,
        Doubt.BOXES: not annotations.texts and has_drawn_boxes(words, drawings),
        Doubt.COLUMNS: may_be_columns,
        Doubt.SYMBOL: any(_LOST_IN_VALUE.search(line.text) for line in result.lines),
    }
    result.doubts = [doubt for doubt, holds in doubts.items() if holds]
    page.set_rotation(rotation)
    if unread:
        _recognise(page, result)
    else:
        figures = new_figures(scene, unseen.layer, known)
        result.figures, pictures = list(figures), with_text(scene, list(figures.values()))
        if any(area(box) > lettering.PAGE_SIZED for box in pictures):
            with scene.without(scene.of_kind(raw.FPDF_PAGEOBJ_TEXT)):
                _recognise(page, result)
        result.doubts += [Doubt.PICTURE] * bool(pictures and not result.is_ocr)
    result.lines += [Line(comment, 0, 0) for comment in annotations.comments]
    return result


def _fault(words: list[Word], drawings: Drawings, scene: Scene) -> Unread | None:
    text = " ".join([word.text for word in words])
    if len(_NOISE.findall(text)) > len(text) / 3:
        return Unread.GARBLED
    if not text:
        is_scanned = scene.picture_share > 0 or drawings.num_paths > _MIN_OUTLINES
    else:
        covered = sum(
            (word.right - word.left) * word.size for word in words if word.angle % 90 == 0
        )
        is_scanned = scene.picture_share > 0.5 and covered < _STAMP * area(scene.box)
    return Unread.SCANNED if is_scanned else None


def _recognise(page: pdfium.PdfPage, result: Page) -> None:
    """Read the page as a picture. Its own text is more exact, so that stays where both have it."""
    if not ocr.is_installed():
        result.obstacle = ocr.MISSING
        return
    scale = ocr.SIDE / max(*page.get_size(), 1)
    try:
        scan = ocr.recognise(page.render(scale=scale, may_draw_forms=False).to_pil())
    except InputError as error:
        result.obstacle = str(error)
        return
    result.doubts += [Doubt.FAINT] * scan.is_unclear
    own = _letters("".join(line.text for line in result.lines))
    fresh = [word for word in scan.words if not _is_among(_letters(word.text), own)]
    if result.lines and result.unread is Unread.SCANNED:
        result.unread = None  # with nothing fresh, it is a title on a picture
    if fresh:
        rows, may_be_columns = arrange(fresh, 0)
        result.doubts += [Doubt.COLUMNS] * may_be_columns
        result.lines += lines_of(rows, Drawings(0), -scan.height, 0)
        result.unread, result.is_ocr = None, True


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _is_among(letters: str, known: str) -> bool:
    """Allowing for a few characters that OCR misread."""
    if len(letters) < 12:
        return len(letters) > 2 and letters in known
    pieces = [letters[n : n + 6] for n in range(len(letters) - 5)]
    return sum(piece in known for piece in pieces) >= math.ceil(0.8 * len(pieces))
