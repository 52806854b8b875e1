import datetime
import io
import random
import zipfile

import anydoc
import openpyxl
import pytest
from openpyxl.worksheet.cell_range import CellRange

from tests.files import parsed, saved, zip_of
from unabridged.files.budget import Budget, Witness
from unabridged.files.limits import Limits
from unabridged.files.office.reader import read_office
from unabridged.files.xlsx import reader
from unabridged_client.errors import InputError

VALUES = [" ", "a\tb\nc", '<&>"é', True, 0, -1234.5, 0.15, datetime.date(2031, 5, 14)]
FORMATS = ["General", "0%", '"Mr "@', ";;;", "#,##0.00;(#,##0.00)"]
BOXES = """<xml xmlns:v="urn:schemas-microsoft-com:vml"
    xmlns:x="urn:schemas-microsoft-com:office:excel"><v:shape><v:textbox><div>Paid
    up</div></v:textbox><x:ClientData ObjectType="Checkbox"><x:Anchor>1, 0, 2, 0</x:Anchor>
    <x:Checked>1</x:Checked></x:ClientData></v:shape></xml>"""
LINKS = """<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
    <Relationship Id="v" Target="boxes.vml"
    Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/vmlDrawing"/>
    </Relationships>"""


def parts_of(book):
    with zipfile.ZipFile(io.BytesIO(saved(book))) as file:
        return {name: file.read(name) for name in file.namelist()}


def random_book(seed):
    chance, book = random.Random(seed), openpyxl.Workbook()
    for sheet in [book.active, *(book.create_sheet() for _ in range(seed % 3))]:
        sheet["G7"] = "end"
        for _ in range(chance.choice([2, 30])):
            cell = sheet.cell(chance.randint(1, 6), chance.randint(1, 6))
            cell.number_format, cell.value = chance.choice(FORMATS), chance.choice(VALUES)
        sheet.row_dimensions[chance.randint(1, 6)].hidden = True
        sheet.column_dimensions[chance.choice("ABCDEF")].hidden = True
        for top in (chance.randint(1, 2), chance.randint(4, 5)):
            left = chance.randint(1, 5)
            sheet.merged_cells.add(CellRange(None, left, top, left + 1, top + 1))
    if seed % 6 == 2:
        book.worksheets[1].sheet_state = "hidden"
    boxes = {"xl/worksheets/boxes.vml": BOXES, "xl/worksheets/_rels/sheet1.xml.rels": LINKS}
    return zip_of(parts_of(book) | (boxes if seed % 2 else {}))


def read_whole(data):
    """As anydoc reads it, given all at once."""

    return read_office(data, "xlsx", Budget(Limits(), {}, Witness())).text


def test_a_workbook_read_in_batches_says_what_it_says_read_whole(monkeypatch):
    monkeypatch.setattr(reader, "BATCH", 7)
    for seed in range(24):
        data = random_book(seed)
        assert parsed(data).text == read_whole(data), seed


def test_a_sheet_too_large_for_one_tree_is_read():
    book = openpyxl.Workbook()
    book.active["A1"] = 7
    parts, name = parts_of(book), "xl/worksheets/sheet1.xml"
    row = b"<row><c><v>8</v></c>" + b"<x/>" * 1000 + b"</row>"
    parts[name] = parts[name].replace(b"</sheetData>", b"%s</sheetData>" % (row * 2001))
    with pytest.raises(anydoc.ResourceLimitError):
        anydoc.to_document(zip_of(parts), "xlsx")
    assert parsed(zip_of(parts)).text == "7" + "\n8" * 2001


@pytest.mark.parametrize(("value", "step"), [("fee " * 999, 0), (1, 1)], ids=["text", "tabs"])
def test_a_small_workbook_cannot_expand_without_limit(value, step):
    book = openpyxl.Workbook()
    for row in range(1, 400):
        book.active.cell(row, 1 + step * row, value)
    with pytest.raises(InputError, match="max_document_size"):
        parsed(saved(book), size=100_000)


def test_a_missing_sheet_is_named():
    book = openpyxl.Workbook()
    book.active["A1"] = book.create_sheet("Costs")["A1"] = "fee"
    del (parts := parts_of(book))["xl/worksheets/sheet2.xml"]
    assert parsed(zip_of(parts)).warnings == ["Sheets are missing from the file: Costs."]
