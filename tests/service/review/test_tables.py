"""Writing a table, and reading it back once a person has corrected it."""

import csv
import datetime
import io
import json
import zipfile

import pytest
from openpyxl import load_workbook

from unabridged import InputError
from unabridged.config.settings import Settings
from unabridged.review import corrections
from unabridged.review.corrections import load_corrections
from unabridged.review.edited import is_table
from unabridged_client.schema.fields import load_fields
from unabridged_client.schema.reviews import Amount, Cell, Row
from unabridged_client.table.table import Table

CAP = "=SUM(A1) is the “most” that\nthe Seller owes."
AUDIT = "The Buyer may audit the books."
TEXT = f"Dated 4 March 2021. {CAP} {AUDIT} The fee is $5."
FIELDS = {
    "date": {"question": "When?", "type": "date"},
    "fee": {"question": "How much?", "type": "amount"},
    "cap": {"clause": "A cap."},
    "audit": {"clause": "An audit."},
}


def quoted(quote, value, status="found", kind="clause", **more):
    start = TEXT.index(quote)
    place = {"quote": quote, "start": start, "end": start + len(quote)}
    return Cell(status=status, value=value, kind=kind, score=0.9, **place, **more)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "=a.txt").write_text(TEXT, "utf-8")
    fee = Amount(amount=5, currency="$")
    cells = {
        "date": quoted("Dated 4 March 2021.", "2021-03-04", kind="question"),
        "fee": quoted("The fee is $5.", fee, "unsure", "question", note="It may also be $6."),
        "cap": quoted(CAP, " ".join(CAP.split())),
        "audit": Cell(status="absent", kind="clause"),
    }
    rows = [Row(file="=a.txt", cells=cells, warnings=["Look."]), Row(file="b.pdf", error="Broken.")]
    return Table(fields=load_fields(FIELDS), rows=rows)


def learnt(path):
    assert is_table(path)
    [document] = load_corrections(path, Settings()).documents
    return {x.label: document.text[x.start : x.end] for x in document.spans}, document.unknown


def test_a_workbook_is_laid_out_for_reading(table):
    book = load_workbook(io.BytesIO(table.render("xlsx")))
    sheet = book["Review"]
    row = {head.value: cell for head, cell in zip(sheet[1], sheet[2], strict=True)}
    assert sheet.freeze_panes == "B2"
    assert (row["date"].value, row["fee"].value) == (datetime.datetime(2021, 3, 4), 5)
    assert row["fee: quote"].value == "The fee is $5."
    assert row["fee: quote"].alignment.wrap_text
    assert row["fee"].fill.fgColor.rgb == "FFFFE699" != row["date"].fill.fgColor.rgb
    assert list(book["Warnings"].values)[1:] == [
        ("=a.txt", None, "Look."),
        ("=a.txt", "fee", "It may also be $6."),
        ("b.pdf", None, "Not reviewed. Broken."),
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "@x", "{=1}", "<r><f>1</f></r>", "http://a.example"]
)
def test_no_text_becomes_a_formula_or_a_link(text):
    cell = Cell(status="found", value=text, quote=text, note=text, kind="question")
    row = Row(file=text, cells={"=q": cell}, warnings=[text])
    table = Table(fields=load_fields({"=q": text}), rows=[row])
    with zipfile.ZipFile(file := io.BytesIO(table.render("xlsx"))) as package:
        xml = "".join(package.read(name).decode() for name in package.namelist())
    assert not [tag for tag in ("<f>", "<f ", "<hyperlink") if tag in xml]
    assert load_workbook(file)["Review"]["B2"].value.strip() == text
    lines = csv.reader(io.StringIO(table.render("csv").decode("utf-8-sig")))
    assert not [each for line in lines for each in line if each.startswith(("=", "+", "@"))]


def test_a_csv_that_is_cut_at_semicolons_has_no_formula_either(tmp_path):
    (tmp_path / (name := "a;=1+1;.txt")).write_text(text := 'Pay;=1+1;"@x"; -5 in all.')
    cell = Cell(status="found", value=text, quote=text, kind="clause")
    table = Table(
        fields=load_fields({"x": {"clause": "y"}}), rows=[Row(file=name, cells={"x": cell})]
    )
    table.save(path := tmp_path / "review.csv")
    lines = csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=";")
    assert not [x for line in lines for x in line if x.lstrip(' "').startswith(("=", "@", "-"))]
    assert learnt(path)[0] == {"x": text}


def test_json_lines_have_the_fixed_keys(table):
    first, second = map(json.loads, table.render("jsonl").splitlines())
    keys = {"status", "value", "quote", "start", "end", "page", "score"}
    assert all(keys <= cell.keys() for cell in first["cells"].values())
    assert (second["file"], second["cells"], second["error"]) == ("b.pdf", {}, "Broken.")


@pytest.mark.parametrize("format", ["xlsx", "csv", "jsonl"])
def test_a_table_teaches_what_is_found_and_absent_but_not_what_is_unsure(table, format, tmp_path):
    table.save(path := tmp_path / f"review.{format}")
    assert learnt(path) == ({"date": "Dated 4 March 2021.", "cap": CAP}, {"fee"})


@pytest.mark.parametrize(
    "form", ["{}\r{}", "{}{}", "[{},\n{}]", "```\n{}\n{}\n```", '{{"rows": [{}, {}]}}']
)
def test_no_row_of_json_is_lost_however_it_is_laid_out(table, form, tmp_path):
    rows = [row.model_dump_json(indent=1) for row in reversed(table.rows)]
    (path := tmp_path / "review.jsonl").write_bytes(form.format(*rows).encode())
    assert learnt(path)[0]["cap"] == CAP


def corrected(table, folder, **changes):
    table.save(path := folder / "review.xlsx")
    sheet = (book := load_workbook(path))["Review"]
    for head, cell in zip(sheet[1], sheet[2], strict=True):
        if head.value in changes:
            cell.value = changes[head.value]
    sheet.insert_rows(1, 2)
    sheet["A1"] = "Checked on Monday"
    book.save(path)
    return path


def test_a_pasted_clause_is_found_whatever_its_spacing_and_case(table, tmp_path):
    changes = {"audit": " the buyer may\naudit the  books.", "audit: status": "Found "}
    changes |= {"cap: status": "absent", "date: status": None}
    assert learnt(corrected(table, tmp_path, **changes)) == ({"audit": AUDIT}, {"fee", "date"})


def test_a_quote_in_an_absent_cell_is_not_ignored_in_silence(table, tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(corrections.log, "warning", lambda form, *parts: said.append(form % parts))
    assert "audit" not in learnt(corrected(table, tmp_path, audit=AUDIT))[0]
    assert "row 4, column 'audit'" in said[0]


def test_a_csv_that_a_european_spreadsheet_saved_is_the_same(table, tmp_path):
    lines = csv.reader(io.StringIO(table.render("csv").decode("utf-8-sig")))
    with (path := tmp_path / "review.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([*lines, [""] * 5])
    assert learnt(path)[0]["cap"] == CAP


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"audit: status": "found"}, "row 4, column 'audit': it is `found`, but has no quote"),
        ({"audit: status": "yes"}, "row 4, column 'audit': the status 'yes'"),
        ({"cap": "Not there."}, "row 4, column 'cap': the quote 'Not there.' is not in"),
        ({"cap": CAP[1:].replace("owes", "Page 2 owes")}, "differs from 'Page 2 owes.' on"),
        ({"file": "gone.txt"}, "row 4: cannot read 'gone.txt'"),
    ],
)
def test_a_fault_in_a_correction_is_named(table, changes, words, tmp_path):
    with pytest.raises(InputError, match=words):
        learnt(corrected(table, tmp_path, **changes))


def test_a_table_that_has_lost_its_column_of_files_says_so(table, tmp_path):
    book = load_workbook(io.BytesIO(table.render("xlsx")))
    book["Review"]["A1"] = "Contract"
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_bytes(table.render("csv").replace(b"file", b"Contract"))
    for name in ("t.xlsx", "t.csv"):
        with pytest.raises(InputError, match="no column `file`"):
            learnt(tmp_path / name)


def test_a_classifier_s_column_teaches_labels(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    row = Row(file="a.txt", cells={"type": Cell(status="found", value="sale", kind="classifier")})
    Table(fields=load_fields({"type": {"classifier": "x"}}), rows=[row]).save(tmp_path / "t.csv")
    dataset = load_corrections(tmp_path / "t.csv", Settings())
    assert (dataset.task, dataset.labels) == ("classify", ("sale",))


@pytest.mark.parametrize(
    "text", ["file,label\na.txt,sale\n", '{"text": "a", "label": "b"}\n', "", '"' + "x" * 200_000]
)
def test_other_data_is_no_table(text, tmp_path):
    (path := tmp_path / "data").write_text(text)
    assert not is_table(path)
