"""Files for tests, written by libraries that the product does not read them with."""

import gzip
import html
import io
from email.message import EmailMessage
from pathlib import Path

import docx
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

SCAN = object()  # a page that is one picture

_PUBLIC = Path(__file__).parents[2] / "shared" / "data" / "files"


def public_file(name):
    if not (_PUBLIC / name).exists():
        pytest.skip(f"needs the public sample file {name}")
    return _PUBLIC / name


def picture():
    out = io.BytesIO()
    Image.effect_mandelbrot((32, 32), (-2, -1, 1, 1), 20).save(out, "PNG")
    return out.getvalue()


def pdf_of(*pages, **options):
    """Each page is a text, SCAN, or a function that draws on the canvas."""
    out = io.BytesIO()
    canvas = Canvas(out, invariant=True, **options)
    for page in pages:
        if page is SCAN:
            draw_scan(canvas)
        elif callable(page):
            page(canvas)
        else:
            lines = canvas.beginText(20, 820)
            lines.setFont("Helvetica", 6)
            lines.textLines(page)
            canvas.drawText(lines)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def draw_scan(canvas):
    canvas.drawImage(ImageReader(io.BytesIO(picture())), 0, 0, 595, 842)


def saved(document):
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


def docx_of(text):
    document = docx.Document()
    for line in text.split("\n"):
        document.add_paragraph(line)
    return saved(document)


def html_of(text):
    lines = "".join(f"<div>{html.escape(line)}</div>\n" for line in text.split("\n"))
    return f"<!DOCTYPE html><meta charset=utf-8><style>p{{}}</style><body>{lines}".encode()


def mail_of(text, **options):
    message = EmailMessage()
    message["From"] = "sales@example.com"
    message["Subject"] = "Terms"
    message.set_content(text, **options)
    return message


SAVERS = {
    **{
        encoding: lambda text, encoding=encoding: text.encode(encoding)
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
    "pdf": pdf_of,
    "docx": docx_of,
    "html": html_of,
    "email": lambda text: mail_of(text, cte="quoted-printable").as_bytes(),
    "gzip": lambda text: gzip.compress(text.encode("cp1252")),
    "gzipped pdf": lambda text: gzip.compress(pdf_of(text)),
}

WESTERN = "The buyer’s café shall pay € 5 & <more> – “net”.\nSigned by Müller AG, of Zürich."
EASTERN = {
    "gbk": "买方应在收到发票后四十五天内付款。供应商应按时交货。",
    "big5": "買方應在收到發票後四十五天內付款。供應商應按時交貨。",
    "shift_jis": "買主は請求書を受け取ってから四十五日以内に支払うものとする。",
}
