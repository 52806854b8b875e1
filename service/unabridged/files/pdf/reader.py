"""A PDF, page by page."""

from collections import defaultdict

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files import ocr
from unabridged.files.budget import Budget
from unabridged.files.caveats import Caveat, unread
from unabridged.files.content import Content, listing, page_ranges, unread_pages
from unabridged.files.pdf.hyphens import join_broken_words
from unabridged.files.pdf.ligatures import restore_ligatures
from unabridged.files.pdf.margins import without_margins
from unabridged.files.pdf.pages import Doubt, Page, read_page
from unabridged_client.errors import InputError


def read_pdf(data: bytes, budget: Budget) -> Content:
    with open_pdf(data) as pdf:
        pages, figures = [], set[str]()
        for fields in budget.pages(
            data, len(pdf), lambda index: read_page(pdf, index, figures).dump()
        ):
            pages.append(Page.load(fields))
            figures.update(pages[-1].figures)
            budget.spend(sum(len(line.text) for line in pages[-1].lines))
        attachments = [pdf.get_attachment(n).get_name() for n in range(pdf.count_attachments())]
        is_xfa = pdf.get_formtype() == raw.FORMTYPE_XFA_FULL

    if not any(page.lines for page in pages):
        found = [page.fault for page in pages if page.fault]
        faults = sorted({fault for fault, _ in found})
        faults += ["struck out"] * any(Doubt.STRUCK in page.doubts for page in pages)
        faults += ["invisible or covered"] * any(
            {Doubt.UNSEEN, Doubt.BLACKED_OUT} & set(page.doubts) for page in pages
        )
        cause = f"The PDF has no text to read: its pages are {' or '.join(faults) or 'blank'}."
        raise InputError(" ".join([cause, *sorted({obstacle for _, obstacle in found} - {""})]))
    caveats = _page_caveats(pages)
    if scanned := [number for number, page in enumerate(pages, 1) if page.is_ocr]:
        caveats.append(ocr.caveat(page_ranges(scanned)))
    if attachments:
        caveats.append(unread(f"Files attached to the PDF were not read: {listing(attachments)}."))
    if is_xfa:
        caveats.append(
            unread("The PDF is an XFA form, whose fields were not read. Print it to a new PDF.")
        )
    if b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        caveats.append(unread("The PDF is cut short, so some of its text may be missing."))
    texts, doubted = without_margins([page.lines for page in pages])
    if doubted:
        caveats.append(Doubt.NUMBER.on(doubted))
    text = "".join(f"{page}\f" for page in texts)
    text = text.removeprefix("\n") if pages[0].lines else text  # before a table
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium gives halves
    text, ligatures = restore_ligatures(join_broken_words(text))
    return Content(text, "pdf", None, len(pages), caveats + ligatures, scanned)


def open_pdf(data: bytes) -> pdfium.PdfDocument:
    try:
        pdf = pdfium.PdfDocument(data[max(data.find(b"%PDF-"), 0) :])
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted. Save a copy without its password.") from None
        raise InputError("The PDF is damaged or cut short. Save or download it again.") from None
    if pdf.get_formtype() != raw.FORMTYPE_NONE:
        pdf.init_forms()
    return pdf


def _page_caveats(pages: list[Page]) -> list[Caveat]:
    faulty: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    doubted: defaultdict[Doubt, list[int]] = defaultdict(list)
    for number, page in enumerate(pages, 1):
        if page.fault:
            faulty[page.fault].append(number)
        for doubt in dict.fromkeys(page.doubts):
            doubted[doubt].append(number)
    doubts = [doubt.on(numbers) for doubt, numbers in doubted.items()]
    return unread_pages(faulty, len(pages)) + doubts
