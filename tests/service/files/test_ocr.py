import io
import os
import re
import shutil
import subprocess
import sys

import docx
import pytest
from docx.shared import Inches
from reportlab.lib.utils import ImageReader

from tests.files import encoded, mail_of, parsed, pdf_of, photograph, sample, saved

TEXT = "The buyer shall pay 18,900 dollars.\nTitle passes on payment in full."


@pytest.mark.parametrize(("angle", "format"), [(3, "PNG"), (90, "JPEG"), (180, "WEBP")])
def test_a_picture_is_read_whichever_way_it_lies(angle, format):
    content = parsed(
        encoded(photograph(TEXT).rotate(angle, expand=True, fillcolor="white"), format)
    )
    assert (content.text, content.format, content.ocr_pages) == (f"{TEXT}\n\f", "image", [1])


def test_a_stamped_scan_is_read_with_its_stamp():
    def scan(canvas):
        canvas.setPageSize((600, 180))
        canvas.drawImage(ImageReader(photograph(TEXT)), 0, 0, 600, 180)
        canvas.drawString(20, 10, "Received 3 May")

    content = parsed(pdf_of("one", scan))
    assert content.text.split("\f")[1] == f"Received 3 May\n{TEXT}\n"
    assert content.ocr_pages == [2]
    assert re.fullmatch(r"Text was read by OCR.*: page 2\.", *content.warnings)


def test_a_scan_inside_a_docx_is_read_in_its_place():
    document = docx.Document()
    document.add_paragraph("Before")
    document.add_picture(io.BytesIO(encoded(photograph(TEXT))), Inches(7), Inches(9))
    document.add_paragraph("After")
    content = parsed(saved(document))
    assert content.text.split() == f"Before {TEXT} After".split()
    assert "OCR" in content.warnings[0]


def test_no_reader_touches_the_network(tmp_path):
    if not shutil.which("strace") and not os.environ.get("CI"):
        pytest.skip("needs strace")
    names = ["looks.doc", "looks.rtf", "looks.odt", "looks.pdf", "cells.xls", "slides.ppt.gz"]
    names += [f"hard/terms.{suffix}" for suffix in ("pptx", "xlsx", "epub")]
    files = {name: sample(name) for name in [*names, "hard/outlook.msg", "hard/symbol.docx"]}
    files["scan.png"] = encoded(photograph(TEXT))
    files["page.html"] = b'<html><link rel=stylesheet href="http://127.0.0.1:9/a.css"><p>Fee'
    message = mail_of("All of them")
    for name, data in files.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", tmp_path / "calls"]
    command = [*trace, sys.executable, "-m", "unabridged.files.parsing", "", "{}"]
    output = subprocess.run(command, input=bytes(message), capture_output=True, check=True).stdout
    assert output.count(b"\nAttachment: ") == len(files)
    calls = (tmp_path / "calls").read_text()
    assert "exited with 0" in calls
    assert [
        name for name in ("connect(", "sendto(", "sendmsg(", "sendmmsg(") if name in calls
    ] == []
