"""Files for tests, written by libraries that the product does not read them with."""

import gzip
import html
import io
import struct
import zipfile
from email.message import EmailMessage
from pathlib import Path

import docx
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from unabridged.files.budget import Budget, Witness
from unabridged.files.formats import parse
from unabridged.files.limits import Limits

SCAN = object()  # a page that is one picture

_PUBLIC = Path(__file__).parents[2] / "shared" / "data" / "files"


def public_file(name):
    if not (_PUBLIC / name).exists():
        pytest.skip(f"needs the public sample file {name}")
    return _PUBLIC / name


def sample(name):
    return (Path(__file__).parent / "service" / "files" / "samples" / name).read_bytes()


def parsed(data, encoding=None, **limits):
    """In this process, which is quicker."""
    return parse(data, encoding, Budget(Limits(**limits), {}, Witness()))


def photograph(text):
    image = Image.new("L", (800, 240), "white")
    ImageDraw.Draw(image).multiline_text(
        (30, 30), text, font=ImageFont.load_default(32), spacing=14
    )
    return image


def encoded(image, format="PNG", **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def zip_of(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return out.getvalue()


def compound_file(tree):
    """An OLE file, from a dict of streams and further dicts. Every stream is in the mini stream."""
    end, free, entries, mini, chains = 0xFFFFFFFE, 0xFFFFFFFF, [], bytearray(), []

    def chain(table, count):
        first = len(table)
        table += [*range(first + 1, first + count), end]
        return first

    def add(name, node, kind):
        entries.append(
            entry := {
                "name": name,
                "kind": kind,
                "next": free,
                "child": free,
                "start": end,
                "size": 0,
            }
        )
        number = len(entries) - 1
        if kind == 2:
            entry |= {"start": chain(chains, len(node) // 64 + 1), "size": len(node)}
            mini.extend(node + bytes(64 - len(node) % 64))
            return number
        for key, value in node.items():
            child = add(key, value, 1 if isinstance(value, dict) else 2)
            entries[child]["next"], entry["child"] = entry["child"], child
        return number

    def sectors(data):
        body.extend(data + bytes(512 - len(data) % 512))
        return chain(table, len(data) // 512 + 1)

    add("Root Entry", tree, 5)
    table, body = [0xFFFFFFFD], bytearray()
    entries[0] |= {"start": sectors(mini), "size": len(mini)}
    mini_table = sectors(struct.pack(f"<{len(chains)}I", *chains))
    directory = sectors(
        b"".join(
            struct.pack(
                "<64sHBB3I36xIQ",
                e["name"].encode("utf-16-le"),
                2 * len(e["name"]) + 2,
                e["kind"],
                1,
                free,
                e["next"],
                e["child"],
                e["start"],
                e["size"],
            )
            for e in entries
        )
    )
    fields = (0, 1, directory, 0, 4096, mini_table, len(chains) // 128 + 1, end, 0, 0)
    header = struct.pack(
        "<8s16x5H6x10I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, *fields
    )
    return (
        header.ljust(512, b"\xff")
        + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff")
        + body
    )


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


def report_of(count):
    """A PDF whose running header, page numbers and broken words are decided across its pages."""

    def page(number):
        def draw(canvas):
            canvas.drawString(72, 810, "Annual report")
            lines = [f"Clause {number} binds each sub-", "contractor of the buyer."]
            for row, line in enumerate([*lines, *["Ask the subcontractor."] * (number == count)]):
                canvas.drawString(72, 700 - 14 * row, line)
            canvas.drawString(300, 30, str(number))

        return draw

    return pdf_of(*map(page, range(1, count + 1)))
