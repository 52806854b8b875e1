"""Pictures beside real text."""

import base64
import io

import docx
import openpyxl
import pptx
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from reportlab.lib.utils import ImageReader

from tests.files import encoded, mail_of, parsed, pdf_of, photograph, sample, saved

POINT = 12_700
PROSE = "The terms are as follows, and they bind each of the parties to this deed."


def logo():
    image = Image.new("RGB", (360, 120), "white")
    ImageDraw.Draw(image).ellipse((10, 10, 110, 110), "navy")
    ImageDraw.Draw(image).text((125, 30), "Acme Ltd", "navy", ImageFont.load_default(50))
    return image


PICTURES = {
    "text": (photograph("The deposit is EUR 9,300.\nIt is due on 14 May."), 300, 90),
    "line": (photograph("Deposit: EUR 9,300, due in May").crop((20, 25, 520, 75)), 160, 16),
    "logo": (logo(), 120, 40),
    "photo": (Image.effect_mandelbrot((600, 400), (-2, -1, 1, 1), 60), 300, 200),
}


def in_pdf(image, width, height):
    def draw(canvas):
        for row in range(30):
            canvas.drawString(72, 800 - 12 * row, PROSE)
        canvas.drawImage(ImageReader(image), 20, 420 - height, width, height)

    return pdf_of(draw)


def in_docx(image, width, height):
    document = docx.Document()
    document.add_paragraph(PROSE)
    document.add_picture(io.BytesIO(encoded(image)), width * POINT, height * POINT)
    return saved(document)


def in_pptx(image, width, height):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[5]).shapes
    shapes.title.text = PROSE
    shapes.add_picture(io.BytesIO(encoded(image)), 0, 0, width * POINT, height * POINT)
    return saved(deck)


def in_xlsx(image, *_):
    book = openpyxl.Workbook()
    book.active["A1"] = PROSE
    book.active.add_image(openpyxl.drawing.image.Image(io.BytesIO(encoded(image))))
    return saved(book)


def in_rtf(image, *_):
    return f"{{\\rtf1 {PROSE}\\par{{\\pict\\pngblip {encoded(image).hex()}}}\\par}}".encode()


def in_html(image, width, height):
    address = f"data:image/png;base64,{base64.b64encode(encoded(image)).decode()}"
    return f'<html>{PROSE}<img src="{address}" style="width:{width}pt;height:{height}pt">'.encode()


def in_mail(image, *_):
    message = mail_of(PROSE)
    message.add_attachment(encoded(image), "image", "png", disposition="inline")
    return bytes(message)


@pytest.mark.parametrize("name", PICTURES)
@pytest.mark.parametrize("save", [in_pdf, in_docx, in_pptx, in_xlsx, in_rtf, in_html, in_mail])
def test_only_a_picture_with_text_is_a_warning(save, name, without_ocr):
    kinds = [each.kind for each in parsed(save(*PICTURES[name])).caveats]
    assert kinds == ["unread"] * (name in ("text", "line"))


@pytest.mark.parametrize("save", [in_pdf, in_pptx])
def test_a_page_sized_picture_is_read(save):
    content = parsed(save(ImageOps.pad(PICTURES["text"][0], (800, 560), color=255), 560, 392))
    assert PROSE in content.text
    assert "The deposit is EUR 9,300." in content.text
    assert [each.kind for each in content.caveats] == ["notice"]


def test_a_picture_in_an_old_workbook_is_a_warning():
    [warning] = parsed(sample("picture.xls.gz")).warnings
    assert warning == "Pictures that seem to hold text were not read (1)."


def test_a_picture_that_is_on_every_page_counts_once():
    def draw(canvas):
        canvas.drawString(72, 700, PROSE)
        canvas.drawImage(ImageReader(PICTURES["text"][0]), 72, 400, 300, 90)

    [warning] = parsed(pdf_of(draw, draw, draw)).warnings
    assert warning.endswith("page 1.")


@pytest.mark.parametrize(
    ("attributes", "kinds"),
    [
        ("src=a.png width=600 height=800", ["unread"]),
        ("src=a.png", ["notice"]),
        ("src=a.png width=1 height=1", []),
        ("src=img/logo.png", []),
    ],
)
def test_a_linked_picture_is_judged_by_its_size_and_name(attributes, kinds):
    assert [x.kind for x in parsed(f"<html>Fee<img {attributes}>".encode()).caveats] == kinds
