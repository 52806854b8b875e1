"""One table, saved in each format by a library that the product does not read it with."""

import csv
import io
import random

import docx
import openpyxl
import pptx
import pytest

from tests.files import mail_of, parsed, sample, saved, zip_of
from unabridged.files.sniffing import sniff

# Each cell is its row, column, height, width and text. The fourth column and row are spacers.
CELLS = [
    (0, 2, 1, 3, "Year ended"),
    (1, 0, 1, 1, "Site"),
    (1, 1, 1, 1, "Item"),
    (1, 2, 1, 1, "2031"),
    (1, 4, 1, 1, "2030"),
    (2, 0, 1, 5, "Current assets:"),
    (4, 0, 2, 1, "North"),
    (4, 1, 1, 1, "Cash"),
    (4, 4, 1, 1, "75"),
    (5, 1, 1, 1, "Stock"),
    (5, 2, 1, 3, "410"),
]
GRID = (
    "\t\tYear ended\tYear ended\n"
    "Site\tItem\t2031\t2030\n"
    "Current assets:\t\t\t\n"
    "North\tCash\t\t75\n"
    "North\tStock\t410\t"
)


def slots():
    """Row by row, each slot's height, width and text; or which way it is covered."""
    rows = [[(1, 1, "")] * 5 for _ in range(6)]
    for top, left, height, width, text in CELLS:
        for row in range(top, top + height):
            rows[row][left : left + width] = ["across" if row == top else "down"] * width
        rows[top][left] = height, width, text
    return rows


def filled(table):
    for top, left, height, width, text in CELLS:
        if height * width > 1:
            table.cell(top, left).merge(table.cell(top + height - 1, left + width - 1))
        table.cell(top, left).text = text


def as_html():
    def cell(slot):
        return "<td rowspan={} colspan={}><p>{}</p>".format(*slot) * isinstance(slot, tuple)

    rows = "".join("<tr>" + "".join(map(cell, row)) for row in slots())
    return f"<html>Before<table>{rows}</table>After".encode()


def as_docx():
    document = docx.Document()
    document.add_paragraph("Before")
    filled(document.add_table(6, 5))
    document.add_paragraph("After")
    return saved(document)


def as_pptx():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_textbox(0, 0, 900, 90).text = "Before"
    filled(shapes.add_table(6, 5, 0, 100, 900, 600).table)
    shapes.add_textbox(0, 800, 900, 90).text = "After"
    return saved(deck)


def as_opendocument(kind):
    def cell(slot):
        if isinstance(slot, str):
            return "<t:covered-table-cell/>"
        spans = 't:number-rows-spanned="{}" t:number-columns-spanned="{}"'.format(*slot)
        return f"<t:table-cell {spans}><x:p>{slot[2]}</x:p></t:table-cell>"

    rows = "".join(f"<t:table-row>{''.join(map(cell, row))}</t:table-row>" for row in slots())
    body = f"<t:table>{rows}</t:table>"
    body = f"<x:p>Before</x:p>{body}<x:p>After</x:p>" if kind == "text" else body
    names = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for short, name in {"o": "office", "t": "table", "x": "text"}.items()
    )
    content = f"<o:document-content {names}><o:body><o:{kind}>{body}</o:{kind}></o:body>"
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zip_of({"mimetype": mimetype, "content.xml": f"{content}</o:document-content>"})


def as_rtf():
    rows = ""
    for row in slots():
        cells = [
            (n + 1, "\\clvmrg", "") if x == "down" else (n + x[1], "\\clvmgf" * (x[0] > 1), x[2])
            for n, x in enumerate(row)
            if x != "across"
        ]
        edges = "".join(f"{merge}\\cellx{1000 * right}" for right, merge, _ in cells)
        texts = "".join(f"\\pard\\intbl {text}\\cell" for _, _, text in cells)
        rows += f"\\trowd{edges}{texts}\\row"
    return f"{{\\rtf1 Before\\par{rows}\\pard After\\par}}".encode()


def as_xlsx():
    book = openpyxl.Workbook()
    for top, left, height, width, text in CELLS:
        book.active.cell(top + 3, left + 2, text)
        book.active.merge_cells(None, top + 3, left + 2, top + height + 2, left + width + 1)
    return saved(book)


@pytest.mark.parametrize(
    "save", [as_html, as_docx, as_pptx, as_rtf, lambda: as_opendocument("text")]
)
def test_a_table_keeps_its_grid_between_blank_lines(save):
    assert parsed(save()).text == f"Before\n\n{GRID}\n\nAfter"


@pytest.mark.parametrize("save", [as_xlsx, lambda: as_opendocument("spreadsheet")])
def test_a_sheet_keeps_the_tabs_at_its_ends_even_in_a_mail(save):
    message = mail_of("See this")
    message.add_attachment(save(), "application", "octet-stream", filename="a")
    assert parsed(save()).text == GRID
    assert parsed(bytes(message)).text.endswith(f"Attachment: a\n\n{GRID}")


@pytest.mark.parametrize("format", ["doc", "ppt", "xls"])
def test_a_table_keeps_its_grid_once_libreoffice_has_saved_it_in_an_old_format(format):
    whole = GRID if format == "xls" else f"Before\n\n{GRID}\n\nAfter"
    assert parsed(sample(f"grid.{format}.gz")).text == whole


def read(*rows):
    return parsed(f"<html><table>{''.join(f'<tr>{row}' for row in rows)}</table>".encode()).text


def cells(text):
    return "".join(f"<td>{cell}" for cell in text.split("|"))


@pytest.mark.parametrize("seed", range(20))
def test_a_filing_s_signs_and_spacers_make_no_columns(seed):
    chance = random.Random(seed)
    years = ["2031", "2030", "2029"]
    head = chance.choice(
        ["<td colspan=2>{}<td>", "<td colspan=3>{}", "<td>{}<td><td>", "<td><td>{}<td>"]
    )
    rows, lines = ["<td>" + "".join(f"<td>{head.format(x)}" for x in years)], [["", *years]]
    for label in ("Sales", "Costs", "Tax", "Margin"):
        forms = [
            ("", "7", ""),
            ("$", "(1,200", ")"),
            ("", "4.5", "%"),
            ("", "", ""),
            ("$", "—", ""),
        ]
        parts = [chance.choice(forms[1:2] if label == "Sales" else forms) for _ in years]
        plain = chance.choice(["<td>{}<td>{}<td>{}", "<td colspan=2>{}{}<td>{}"])
        figures = [cells("|".join(x)) if x[0] else plain.format(*x) for x in parts]
        rows.append(f"<td>{label}" + "".join(f"<td>&nbsp;{each}" for each in figures))
        lines.append([label, *map("".join, parts)])
    assert read(*rows) == "\n".join(map("\t".join, lines))


@pytest.mark.parametrize(
    "rows", [["|2031|%", "Sales|410|12"], ["Item|Currency|Amount", "Rent|$|410", "Tax|€|12"]]
)
def test_a_sign_that_has_its_own_column_stays_there(rows):
    assert read(*map(cells, rows)) == "\n".join(rows).replace("|", "\t")


LONG = "Word " * 90 + "end."
LAYOUTS = {
    "• Pay now.\n(a) Or later.": [cells("|•|<p>Pay now."), cells("|(a)|Or later.")],
    "One\n\nTwo": ["<td><p>One<p>Two"],
    f"Menu\nOne\n\n{LONG}": [cells(f"Menu|<p>One<p>{LONG}")],
    "Menu\n\n\t2031\nRent\t5": [
        cells(f"Menu|<table><tr>{cells('|2031')}<tr>{cells('Rent|5')}</table>")
    ],
    "Term\tMeaning\nFee\tOne Two": [cells("Term|Meaning"), cells("Fee|<p>One<br>Two")],
}


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
def test_only_a_table_that_lays_out_a_page_is_prose(text):
    assert read(*LAYOUTS[text]) == text


def test_a_struck_cell_is_empty_and_warned_of():
    page = f"<html><table><tfoot><tr>{cells('Tax|<s>9</s>|4')}<thead><tr>{cells('|A|B')}</table>"
    content = parsed(page.encode())
    assert (content.text, content.warnings) == (
        "\tA\tB\nTax\t\t4",
        ["Struck-out text was left out."],
    )


@pytest.mark.parametrize("mark", ",;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_csv_file_is_a_table_however_it_arrives(mark, quoting):
    rows = [
        ["", "", "2031", "2030"],
        ['Rent, "net"', "", "", "1,200"],
        [],
        ["Tax\ndue", "", "7", ""],
    ]
    csv.writer(file := io.StringIO(), delimiter=mark, quoting=quoting).writerows(rows)
    data = file.getvalue().replace("\n", "\n  \n", 1).encode("utf-8-sig")
    assert parsed(data).text == '\t2031\t2030\nRent, "net"\t\t1,200\nTax due\t7\t'
    assert {sniff(data[:n], is_complete=False) for n in range(len(data) + 1)} == {None, "csv"}


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ann, hello\nYes, I will\nThanks, Bob\n",
        "Rent is $1,200\nTax is $2,400\nFees are $1,000\n",
        '{"a":1,"b":2}\n{"a":3,"b":4}\n{"a":5,"b":6}\n',
        "import a;\nimport b;\nimport c;\n",
        "One,two\nthree\nfour,five\n",
    ],
)
def test_text_with_commas_stays_as_it_is(text):
    data = text.encode()
    assert parsed(data).text == text
    assert {sniff(data[:n], is_complete=False) for n in range(len(data) + 1)} == {None, "text"}


def test_rows_that_are_typed_into_one_are_parted():
    rows = cells("Name|Year|Pay"), cells("Ann|2031<br>2030|$410<br>$385")
    assert read(*rows) == "Name\tYear\tPay\nAnn\t2031\t$410\nAnn\t2030\t$385"
