"""Tables that ReportLab lays out, or that are placed word by word as in a filing."""

import io
import random
import re

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from tests.files import encoded, parsed, pdf_of

PROSE = "These are the figures of the company for each of the two years, as they were reported."
STYLE = getSampleStyleSheet()["Normal"]
ROWS = [
    ["", "2031", "", "2030", ""],
    ["", "Units", "Sales", "Units", "Sales"],
    ["Current:", "", "", "", ""],
    ["Storage of all the goods that were sold", "41", "$1,410", "38", "$1,385"],
    ["Impairment", "", "", "7", "(75)"],
    ["Freight", "22", "220", "19", ""],
]
GRID = "\n".join(map("\t".join, [["", "2031", "2031", "2030", "2030"], *ROWS[1:]]))
ALL, HEAD = ((0, 0), (-1, -1)), ((0, 0), (-1, 1))
BORDERS = {
    "grid": [("GRID", *ALL, 0.5, "black")],
    "no outer border": [("INNERGRID", *ALL, 0.5, "black")],
    "columns only": [
        ("BOX", *ALL, 1, "black"),
        ("GRID", *HEAD, 1, "black"),
        ("LINEAFTER", *ALL, 1, "black"),
    ],
    "rows only": [("LINEBELOW", *ALL, 0.5, "black")],
    "none": [],
}


def laid_out(*parts):
    SimpleDocTemplate(file := io.BytesIO(), invariant=True).build(list(parts))
    return parsed(file.getvalue()).text


@pytest.mark.parametrize("borders", BORDERS)
@pytest.mark.parametrize("across", ["RIGHT", "CENTER"])
@pytest.mark.parametrize("down", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_table_keeps_its_grid_whatever_its_borders(borders, across, down):
    style = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0)), ("VALIGN", *ALL, down)]
    style += [("ALIGN", (1, 1), (-1, -1), across), ("ALIGN", (1, 0), (-1, 0), "CENTER")]
    rows = [[Paragraph(label, STYLE), *rest] for label, *rest in ROWS]
    table = Table(rows, [130, 70, 70, 70, 70], style=style + BORDERS[borders])
    text = laid_out(Paragraph(PROSE, STYLE), table, Paragraph(PROSE, STYLE))
    assert text == f"{PROSE}\n\n{GRID}\n\n{PROSE}\n\f"


def test_a_label_merged_down_a_ruled_table_is_repeated():
    rows = [["Site", "Item", "Cost"], ["North", "Cash", "5"], ["", "sub-\ncontract", "7"]]
    table = Table(rows, style=[("SPAN", (0, 1), (0, 2)), *BORDERS["grid"]])
    assert laid_out(table) == "Site\tItem\tCost\nNorth\tCash\t5\nNorth\tsub-contract\t7\n\n\f"


def filing(canvas):
    canvas.setFontSize(9)
    canvas.drawCentredString(440, 812, "Year ended December 31,")
    rows = [
        ("", "", "2031", "2030"),
        ("Revenue", "$", "19,984", "10,230"),
        ("Loss", "", "", "(2,208)"),
    ]
    for n, (label, sign, *figures) in enumerate(rows):
        canvas.drawString(72, 800 - 12 * n, label)
        for left, figure in zip((370, 445), figures, strict=True):
            canvas.drawString(left, 800 - 12 * n, sign)
            canvas.drawRightString(left + 67, 800 - 12 * n, figure)


def test_a_filing_s_signs_join_their_figures_on_every_page():
    grid = "\t{0}\t{0}\n\t2031\t2030\nRevenue\t$19,984\t$10,230\nLoss\t\t(2,208)\n\n\f"
    assert parsed(pdf_of(*[filing] * 3)).text == "\n".join(
        [grid.format("Year ended December 31,")] * 3
    )


def test_numbered_clauses_and_a_framed_page_are_no_table():
    def draw(canvas):
        canvas.rect(40, 40, 500, 760)
        canvas.line(40, 770, 540, 770)
        for n in range(4):
            canvas.drawString(50, 700 - 14 * n, f"1.{n}")
            canvas.drawString(100, 700 - 14 * n, "The buyer pays.")

    assert (
        parsed(pdf_of(draw)).text == "".join(f"1.{n}\tThe buyer pays.\n" for n in range(4)) + "\f"
    )


def test_a_scanned_table_keeps_its_empty_cell():
    rows = [["Item", "2031", "2030"], ["Storage", "410", "385"], ["Impairment", "", "750"]]
    image = Image.new("L", (640, 200), "white")
    for y, row in enumerate(rows):
        for x, text in zip((20, 330, 500), row, strict=True):
            ImageDraw.Draw(image).text((x, 20 + 55 * y), text, font=ImageFont.load_default(30))
    assert parsed(encoded(image)).text == "\n".join(map("\t".join, rows)) + "\n\n\f"


@pytest.mark.parametrize("seed", range(3))
def test_no_arrangement_of_words_and_borders_loses_a_word(seed):
    chance = random.Random(seed)
    names = [
        [f"{chance.choice(['Fee ', 'net ', '', '$'])}{n}" for n in range(100, 130)]
        for _ in range(20)
    ]

    def page(texts):
        def draw(canvas):
            for _ in range(chance.choice([0, 20])):
                x, y = 50 + 90 * chance.randrange(5), 496 + 14 * chance.randrange(9)
                canvas.rect(x, y, 90 * chance.randint(1, 2), 14 * chance.randint(1, 2))
            slots = chance.sample([(-y, x) for y in range(9) for x in range(5)], len(texts))
            slots.sort(key=chance.choice([tuple, lambda slot: slot[::-1], lambda _: 0]))
            for (y, x), text in zip(slots, texts, strict=True):
                canvas.drawString(54 + 90 * x + chance.choice([0, 0, 35]), 500 - 14 * y, text)

        return draw

    pages = parsed(pdf_of(*map(page, names))).text.split("\f")[:-1]
    assert [set(re.findall(r"\d+", text)) for text in pages] == [
        set(map(str, range(100, 130)))
    ] * 20
