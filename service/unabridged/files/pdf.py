"""The text layer of a PDF, page by page."""

import contextlib
import itertools
import re
from collections import defaultdict

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files.content import Content, listing
from unabridged.files.limits import Limits
from unabridged_model.errors import InputError

_SCANNED = "scanned, or pictures without text"
_GARBLED = "set in fonts that do not say which characters they show"
_DAMAGED = "damaged"

_STAMP = 80  # characters: a scanner may add a page number or a date as real text
_MIN_OUTLINES = 50  # drawn shapes on a page without text that may be letters
# PDFium's marks for a hyphen at a line's end, and form feeds, which would count as pages.
_MARKS = {0x02: None, 0xFFFE: None, 0x0C: "\n", 0x0D: None}
_NOISE = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read_pdf(data: bytes, limits: Limits) -> Content:
    with _open(data) as pdf:
        has_form = pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM
        if has_form:
            pdf.init_forms()
        pages, size = [], 0
        unread: defaultdict[str, list[int]] = defaultdict(list)
        for index in range(len(pdf)):
            try:
                text, fault = _read_page(pdf, index, has_form)
            except pdfium.PdfiumError:
                text, fault = "", _DAMAGED
            if fault:
                unread[fault].append(index + 1)
            pages.append(text)
            limits.check_size(size := size + len(text))
        attachments = [pdf.get_attachment(n).get_name() for n in range(pdf.count_attachments())]
        is_xfa = pdf.get_formtype() == raw.FORMTYPE_XFA_FULL

    num_unread = sum(map(len, unread.values()))
    if num_unread == len(pages) or not any(pages):
        cause = f"its pages are {' or '.join(unread) or 'blank'}"
        cure = "" if set(unread) <= {_DAMAGED} else " Run OCR on it first."
        raise InputError(f"The PDF has no text to read: {cause}.{cure}")
    warnings = [
        f"{len(numbers):,} of {len(pages):,} pages could not be read, being {fault}: "
        f"{_ranges(numbers)}."
        for fault, numbers in unread.items()
    ]
    if attachments:
        warnings.append(f"Files attached to the PDF were not read: {listing(attachments)}.")
    if is_xfa:
        warnings.append(
            "The PDF is an XFA form, whose fields were not read. Print it to a new PDF."
        )
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        warnings.append("The PDF is cut short, so some of its text may be missing.")
    text = "".join(f"{page}\n\f" for page in pages)
    return Content(text, "pdf", num_pages=len(pages), warnings=warnings)


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted. Save a copy without its password.") from None
        raise InputError("The PDF is damaged or cut short. Save or download it again.") from None


def _read_page(pdf: pdfium.PdfDocument, index: int, has_form: bool) -> tuple[str, str | None]:
    """A page's text, and why some of the page went unread."""
    if has_form:  # what was filled in joins the page's text, from the page's next loading on
        with contextlib.closing(pdf[index]) as page:
            page.flatten()
    with contextlib.closing(pdf[index]) as page:
        text = page.get_textpage().get_text_bounded(errors="replace").translate(_MARKS).strip()
        if len(_NOISE.findall(text)) > len(text) / 3:
            return "", _GARBLED
        return text, _SCANNED if len(text) <= _STAMP and _is_picture(page, text) else None


def _is_picture(page: pdfium.PdfPage, text: str) -> bool:
    images = [shape.get_bounds() for shape in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    if text:
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
        return bool(area > page.get_width() * page.get_height() / 2)
    outlines = itertools.islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MIN_OUTLINES, None)
    return bool(images) or next(outlines, None) is not None


def _ranges(numbers: list[int]) -> str:
    """[2, 5, 6, 7] as "pages 2, 5-7"."""
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    names = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return f"{'pages' if numbers[1:] else 'page'} {listing(names)}"
