"""The samples are one invented document, workbook and deck, as LibreOffice saves them."""

import datetime
import io
import zipfile

import openpyxl
import pptx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.files import parsed, sample, saved
from unabridged_client.errors import InputError

LOOKS = """Each tablet has 50 µg, and 20 µl of H₂O.
It lasts 10⁶ cycles, at 10⁻³ bar, from the 1st of May.
The fee is $5,000² on signing.
Pay within 30 days, not 45, underlined too.
The price is $42,000 for the lot.
Tracked 22 days.
"""


@pytest.mark.parametrize("format", ["doc", "odt", "pdf", "rtf"])
def test_a_document_says_the_same_in_every_format(format):
    content = parsed(sample(f"looks.{format}"))
    assert LOOKS in content.text
    assert "2. Second clause\n• A bullet\n\nItem\tPrice\tQty\nPump\t400.01\t3\n" in content.text
    assert content.format == format
    assert [warning[:28] for warning in content.warnings] == ["Struck-out text was left out"]


@pytest.mark.parametrize("format", ["doc", "odt"])
def test_clause_numbers_form_values_notes_and_text_boxes_are_read(format):
    text = " ".join(parsed(sample(f"form.{format}")).text.split())
    wanted = ["12.3 Prepaid", "law: Ontario", "☐ Yes ☒ No", "$5,000[1]", "10⁶", "Boxed words"]
    assert [words for words in wanted if words not in text] == []


@pytest.mark.parametrize("format", ["doc", "odt", "rtf"])
def test_comments_headers_and_footers_follow_the_body(format):
    content = parsed(sample(f"margins.{format}.gz"))
    body, *others = filter(None, map(str.strip, content.text.split("\n")))
    assert body == "The fee is 500"
    assert sorted(others) == ["Ask for 450", "Draft 7", "Up to 10⁶ copies"]
    assert content.warnings == []


def test_an_equation_is_read_or_warned_of():
    assert "receives 1/3 of" in parsed(sample("form.odt")).text
    assert "equations" in parsed(sample("form.doc")).warnings[0]


RTF = {
    "50 µg ≤ 4": r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 11}{\fldrslt\f3\fs22}}g '
    r"{\f3 \'a3} 4",
    "x² in 30": r"x\super 2\nosupersub  in \strike 90\strike0 30",
    "€5³ é": r"\u8364?5{\up6 3}{\v \u8364?9} \'e9",
    "☒ Yes": r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}"
    r"{\fldrslt }} Yes",
    "B": r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\fftype2\ffres1{\*\ffl A}{\*\ffl B}}}}"
    r"{\fldrslt }}",
    "56\n77": r"5{\*\do\dptxbx{\dptxbxtext 77\par}}6",
    "120\n45": r"120{\shp{\*\shpinst{\shptxt \pard 45\par}}"
    r"{\shprslt{\*\do\dptxbx{\dptxbxtext 45\par}}}}",
}


@pytest.mark.parametrize("text", RTF)
def test_rtf_says_what_word_shows(text):
    fonts = r"{\fonttbl{\f0 Arial;}{\f3\froman\fcharset2{\*\panose 0505}Symbol;}}"
    content = parsed(rf"{{\rtf1\ansi{fonts}\pard {RTF[text]}\par}}".encode())
    assert content.text == text


def test_a_file_that_is_cut_short_says_so():
    assert "cut short" in parsed(rb"{\rtf1 Pay the fee\par Pay").warnings[0]
    with pytest.raises(InputError, match="damaged"):
        parsed(sample("looks.doc")[:3000])


def test_slides_keep_exponents_symbols_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    looks = {"6": {"baseline": "30000"}, "90": {"strike": "sngStrike"}}
    for text in ["It lasts 10", "6", " cycles in ", "90", "30 days, 50 ", "m", "g"]:
        run = paragraph.add_run()
        run.text, run.font.name = text, "Symbol" if text == "m" else "Arial"
        run.font._element.attrib.update(looks.get(text, {}))
    hidden = slide.shapes.add_textbox(0, 0, 9, 9)
    hidden.text = "Hidden shape"
    hidden._element.nvSpPr.cNvPr.set("hidden", "1")
    slide.notes_slide.notes_text_frame.text = "Speaker note"
    for data in (saved(deck), sample("slides.odp")):
        assert "It lasts 10⁶ cycles in 30 days, 50 µg\nSpeaker note" in parsed(data).text
    old = parsed(sample("slides.ppt.gz")).text  # a format that cannot strike text out
    assert "It lasts 10⁶ cycles in 9030 days, 50 µg\nSpeaker note" in old


def test_smartart_is_a_warning():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Plan"
    file = io.BytesIO(saved(deck))
    with zipfile.ZipFile(file, "a") as package:
        package.writestr("ppt/diagrams/data1.xml", "<dataModel/>")
    assert "SmartArt" in parsed(file.getvalue()).warnings[0]


def test_cells_are_read_as_they_are_shown():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Item", 0.15, 1234.5, datetime.date(2031, 5, 14), "=1+2"])
    sheet["B1"].number_format, sheet["C1"].number_format = "0%", '"$"#,##0.00'
    up, struck = InlineFont(vertAlign="superscript"), InlineFont(strike=True)
    sheet.append(
        [CellRichText("10", TextBlock(up, "6"), " cycles ", TextBlock(struck, "90"), "30"), 77]
    )
    sheet["B2"].font = Font(strike=True)
    sheet.append(["hiddenrow"])
    sheet.row_dimensions[3].hidden = True
    contents = [parsed(data) for data in (saved(book), sample("cells.xls"), sample("cells.ods"))]
    for content in contents:
        assert "Item\t15%\t$1,234.50\t2031-05-14" in content.text
        assert "10⁶ cycles 30" in content.text
        assert "hiddenrow" not in content.text
        assert "Hidden sheets, rows or columns were left out." in content.warnings
        assert "77" not in content.text or "Prices!C2" in content.warnings[0]
    assert any("no stored value" in warning for warning in contents[0].warnings)


@pytest.mark.parametrize("format", ["ods", "xls"])
def test_hidden_columns_and_sheets_and_comments_are_left_out_with_a_warning(format):
    content = parsed(sample(f"hidden.{format}.gz"))
    assert content.text.split()[-3:] == ["a", "5", "7"]
    assert sorted(content.warnings) == [
        "Hidden sheets, rows or columns were left out.",
        "Parts of the file were not read: comments.",
    ]
