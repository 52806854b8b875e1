"""A file is extracted page by page, and can stop after any."""

import io
import json

import docx
import psutil
import pytest
from docx.shared import Inches
from PIL import Image

from tests.files import encoded, mail_of, parsed, pdf_of, report_of, saved
from tests.rigged_parser import Rig
from unabridged.files import child, ocr
from unabridged.files.budget import Budget, Witness
from unabridged.files.caveats import is_whole
from unabridged.files.extraction import read_file
from unabridged.files.formats import parse
from unabridged.files.layout.words import Word
from unabridged.files.limits import Limits
from unabridged_client.errors import InputError


class Diary(Witness):
    def __init__(self):
        self.pages, self.shares = {}, []

    def done(self, key, page, share):
        self.pages[key] = page
        self.shares.append(share)


@pytest.fixture
def quick_ocr(monkeypatch):
    """It reads a picture's width, and fails on a width of 13."""

    def recognise(image):
        assert image.width != 13
        return ocr.Scan([Word(f"Width {image.width}", 0, 70, -20, 10)], image.height, False)

    monkeypatch.setattr(ocr, "recognise", recognise)


def tiff_of(*widths):
    first, *rest = (Image.new("L", (width, 9)) for width in widths)
    return encoded(first, "TIFF", save_all=True, append_images=rest)


def docx_with(*pictures):
    document = docx.Document()
    for picture in pictures:
        document.add_picture(io.BytesIO(picture), Inches(7), Inches(9))
    return saved(document)


def mail_with(*files):
    message = mail_of("See these.")
    for number, data in enumerate(files):
        message.add_attachment(data, "application", "octet-stream", filename=str(number))
    return bytes(message)


FILES = {
    "pdf": lambda: report_of(4),
    "tiff": lambda: tiff_of(1, 2, 3, 4),
    "docx": lambda: docx_with(tiff_of(1, 2), tiff_of(3), tiff_of(4)),
    "mail": lambda: mail_with(report_of(2), docx_with(tiff_of(1)), tiff_of(2)),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_parse_goes_on_after_any_page_to_the_same_end(kind, quick_ocr):
    data, diary = FILES[kind](), Diary()
    content, pages = parse(data, None, Budget(Limits(), {}, diary)), list(diary.pages.items())
    assert len(pages) == 4
    assert 0 < diary.shares[0] < diary.shares[1] < diary.shares[2] < diary.shares[3] < 1
    for count in range(1, 5):
        rest = Diary()
        assert parse(data, None, Budget(Limits(), dict(pages[:count]), rest)) == content
        assert (list(rest.pages.items()), rest.shares) == (pages[count:], diary.shares[count:])


def test_pages_that_were_saved_in_format_1_are_still_understood():
    data, diary = pdf_of("one", "two", "three"), Diary()
    parse(data, None, Budget(Limits(), {}, diary))
    first = {"lines": [["Saved", 820.0, 6.0, False]], "unread": None, "obstacle": ""}
    first |= {"is_ocr": True, "doubts": ["FAINT"]}
    pages = dict(zip(diary.pages, [json.dumps(first), '"SLOW"'], strict=False))
    content = parse(data, None, Budget(Limits(), pages, Witness()))
    assert (content.text, content.ocr_pages) == ("Saved\n\f\n\fthree\n\f", [1])
    assert [each.kind for each in content.caveats] == ["unread", "unread", "notice"]


def test_a_page_that_spins_hangs_or_crashes_costs_only_itself(monkeypatch, tmp_path):
    monkeypatch.setattr(child, "LEAST_IDLE_SECONDS", 0)
    fates = {1: "spin", 2: "hang", 4: "crash", 6: "wear", 7: "raise"}
    rig, before, shares = Rig(monkeypatch, tmp_path, fates), psutil.Process().children(), []
    content = read_file(pdf_of(*"abcdefghi"), limits=Limits(seconds=2), tell=shares.append)
    assert [page.strip() for page in content.text.split("\f")[:-1]] == [
        *("a", "", "", "d", "", "f", "g", "", "i")
    ]
    slow, stuck, crashed = content.caveats
    assert slow.text.endswith("processor time: page 2. Raise `extraction_seconds`.")
    assert stuck.text.endswith("page 3.")
    assert "pages 5, 8." in crashed.text
    assert {each.kind for each in content.caveats} == {"unread"}
    assert rig.begun == [0, 1, 2, 3, 4, 4, 5, 6, 6, 7, 8]
    assert (shares[0], shares[-1], shares) == (0, 1, sorted(set(shares)))
    assert psutil.Process().children() == before


def test_a_parser_that_hangs_outside_any_page_is_ended(monkeypatch):
    monkeypatch.setattr(child, "LEAST_IDLE_SECONDS", 0)
    monkeypatch.setattr(child, "COMMAND", ["sh", "-c", "exec sleep 600"])
    with pytest.raises(InputError, match="parser did nothing"):
        read_file(b"%PDF-1.4" + bytes(2**20), limits=Limits(seconds=0.2))


@pytest.mark.parametrize("pack", [bytes, docx_with, mail_with])
def test_a_pictures_lost_page_is_named_wherever_the_picture_lies(pack, quick_ocr):
    content = parsed(pack(tiff_of(1, 13, 3)))
    assert content.text.split()[-4:] == ["Width", "1", "Width", "3"]
    assert not is_whole(content.caveats)
    assert "1 of 3 pages could not be read" in content.warnings[-1]
