"""`unabridged review` reads corrections back from the table at --out."""

import csv
import json
import unicodedata
from datetime import datetime
from pathlib import Path

import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

from unabridged.cli import app
from unabridged.cli.review import _receipt
from unabridged.config.settings import Settings
from unabridged.review.corrections import load_corrections
from unabridged.review.edited import read_table
from unabridged.review.edits import with_edits
from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Cell, Row
from unabridged_client.table.table import Table

TEXT = "It is due on 2 May 2021. The fee is $1,200.50 for Łódź. The fox keeps the books."
FIELDS = {
    "due": {"examples": ["It is due on 2 May 2021."], "type": "date"},
    "fee": {"examples": ["The fee is $1,200.50 for Łódź."], "type": "amount"},
    "audit": {"examples": ["The fox keeps the books."]},
    "parties": {"examples": ["Quaggas graze."], "type": "parties"},
}


@pytest.fixture
def review(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(tmp_path / "cache"))
    Path("in").mkdir()
    Path("in/a.txt").write_text(TEXT, "utf-8")

    def run(out, *more, fields=FIELDS, folder="in"):
        Path("f.yaml").write_text(json.dumps(fields))
        words = ["review", folder, "--fields=f.yaml", f"--out={out}", *more]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        run.said = result.stderr
        return rows_of(out)[0]

    return run


def rows_of(name):
    if name.endswith("xlsx"):
        head, *rows = load_workbook(name)["Review"].values
        return [{k: "" if v is None else v for k, v in zip(head, row, strict=True)} for row in rows]
    lines = Path(name).read_text("utf-8-sig").splitlines(keepends=True)
    return list(map(json.loads, lines) if name.endswith("jsonl") else csv.DictReader(lines))


def edit(name, changes, encoding="utf-8", without=(), sheet="Review"):
    if name.endswith("xlsx"):
        book = load_workbook(name)
        for head, cell in zip(*list(book[sheet].rows)[:2], strict=True):
            cell.value = changes.get(head.value, cell.value)
        return book.save(name)
    rows = [{k: v for k, v in row.items() if k not in without} for row in rows_of(name)]
    with Path(name).open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        return writer.writerows([rows[0] | changes, *rows[1:]])


def marks(row):
    return {name: row[f"{name}: checked"] for name in FIELDS if row[f"{name}: checked"]}


@pytest.mark.parametrize("out", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("more", [[], ["--no-keep"]])
def test_edits_stay_through_new_files_and_other_wordings(review, out, more):
    assert marks(review(out, *more)) == {}
    said = {"parties": "Smith, Jones & Partners; Acme Inc.", "audit": "Kept by the fox"}
    edit(out, said | {"due: checked": "x", "fee: status": "absent"})
    Path("in/b.txt").write_text("Another.")
    reworded = FIELDS | {"due": {"examples": ["Quaggas."], "type": "date"}}
    for fields in (FIELDS, reworded):
        row = review(out, *more, fields=fields)
        assert marks(row) == dict.fromkeys(FIELDS, "yes")
        assert {name: row[name] for name in said} == said
        assert [row[f"{name}: status"] for name in FIELDS] == ["found", "absent", "found", "found"]
        assert (str(row["due"])[:10], row["audit: quote"]) == ("2021-05-02", TEXT[-24:])
    assert marks(rows_of(out)[1]) == {}
    edit(out, {"fee: checked": "", "audit: status": "unsure"})
    row = review(out, *more)
    assert (set(marks(row)), row["fee: status"], row["audit"]) == (
        {"due", "parties"},
        "found",
        TEXT[-24:],
    )


def test_what_a_spreadsheet_rewrites_by_itself_is_no_correction(review):
    review("t.csv")
    edit("t.csv", {"due": "5/2/2021", "fee": "$1,200.50 "}, "cp1252")
    assert marks(review("t.csv")) == {}
    review("t.xlsx")
    edit("t.xlsx", {"fee: quote": unicodedata.normalize("NFD", TEXT[25:55])})
    assert marks(review("t.xlsx")) == {}
    edit("t.xlsx", {"due": datetime(2021, 2, 5), "fee": 1300})
    row = review("t.xlsx")
    assert (row["due"], row["fee"], len(marks(row))) == (datetime(2021, 2, 5), 1300, 2)
    assert '"$"' in load_workbook("t.xlsx")["Review"]["I2"].number_format


def test_a_changed_file_keeps_those_whose_quotes_it_has_and_the_rest_stay_unsure(review):
    review("t.csv")
    edit("t.csv", {"due": "3 May 2021", "fee: checked": "yes", "parties: checked": "yes"})
    review("t.csv")
    Path("in/a.txt").write_text(f"Amended. {TEXT}".replace("200", "900"), "utf-8")
    first = review("t.csv")
    assert "kept as t.2.csv. It has 2 corrections" in review.said
    for row in (first, review("t.csv")):
        assert marks(row) == {"due": "yes", "fee": "outdated", "parties": "outdated"}
        assert (row["due"], row["fee"], row["fee: status"]) == (
            "2021-05-03",
            "$ 1,900.50",
            "unsure",
        )
    edit("t.csv", {"fee: status": "found"})
    assert marks(review("t.csv"))["fee"] == "yes"


def test_a_moved_folder_keeps_them_and_a_table_that_lacks_them_never_replaces_theirs(review):
    review("t.csv")
    edit("t.csv", {"audit: status": "absent"})
    Path("in").rename("moved")
    assert marks(review("t.csv", folder="moved")) == {"audit": "yes"}
    review("t.csv", folder="moved", fields={"due": FIELDS["due"]})
    assert marks(rows_of("t.2.csv")[0]) == {"audit": "yes"}


def test_a_deleted_file_gives_its_corrections_to_no_copy_that_has_a_row_of_its_own(review):
    review("t.csv")
    edit("t.csv", {"due": "3 May 2021"})
    Path("in/0.txt").write_text(TEXT, "utf-8")
    review("t.csv")
    edit("t.csv", {"due": "4 May 2021"})
    review("t.csv")
    Path("in/0.txt").unlink()
    assert review("t.csv")["due"] == "2021-05-03"
    assert "It has 1 correction" in review.said


def test_an_old_table_in_the_folder_is_not_reviewed(review):
    review("in/t.csv")
    edit("in/t.csv", {"due": "3 May 2021"})
    review("in/t.csv")
    assert Path("in/t.1.csv").exists()
    review("in/t.csv")
    assert [row["file"] for row in rows_of("in/t.csv")] == ["in/a.txt"]


def test_an_amount_without_a_currency_stays_a_number(review):
    review("t.xlsx")
    edit("t.xlsx", {"fee": "500"})
    assert [review("t.xlsx")["fee"] for _ in range(2)] == [500, 500]


@pytest.mark.parametrize("out", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("column", ["audit", "audit: quote"])
def test_two_pasted_clauses_stay_two_and_are_taught(review, out, column):
    review(out)
    if column != "audit":
        edit(out, {"audit": TEXT[:24] + " So it says."})
        review(out)
    edit(out, {column: f"{TEXT[:24]}\n\n{TEXT[-24:]}"})
    for start in ("", "", "Amended. "):
        Path("in/a.txt").write_text(start + TEXT, "utf-8")
        assert marks(review(out)) == {"audit": "yes"}
        [taught] = load_corrections(Path(out), Settings()).documents
        spans = [taught.text[x.start : x.end] for x in taught.spans if x.label == "audit"]
        assert spans == [TEXT[:24], TEXT[-24:]]


def test_a_clause_that_is_pasted_as_the_quote_becomes_the_value(review):
    fields = {"audit": FIELDS["audit"], "lacking": {"examples": ["Quaggas graze."]}}
    review("t.jsonl", fields=fields)
    row = json.loads(Path("t.jsonl").read_text())
    assert row["cells"]["lacking"]["status"] == "absent"
    for cell in row["cells"].values():
        cell["quote"] = TEXT[:24]
    Path("t.jsonl").write_text(json.dumps(row))
    cells = review("t.jsonl", fields=fields)["cells"].values()
    assert [(x["status"], x["value"], x["end"]) for x in cells] == [("found", TEXT[:24], 24)] * 2


@pytest.mark.parametrize(
    ("written", "saved", "is_correction"),
    [
        ("12%", "12.00%", False),
        ("5.125%", "5.13%", False),
        ("$ -1,500", "-$1,500.00", False),
        ("May 2, 2021", "05/02/21", False),
        ("May 2, 2021", "2-May-21", False),
        ("May 2, 2021", "5-Feb-21", True),
        ("5.125%", "5.1%", True),
        ("12%", "12", True),
        ("$500", "-$500.00", True),
    ],
)
def test_a_number_or_date_that_a_spreadsheet_spells_anew(tmp_path, written, saved, is_correction):
    row = Row(file="a", cells={"q": Cell(kind="question", status="found", value=written)})
    table = Table(fields={"q": Field(question="What?")}, rows=[row])
    for out in (str(tmp_path / "t.csv"), str(tmp_path / "t.xlsx")):
        table.save(out)
        edit(out, {"q": saved})
        cell = with_edits(table, read_table(Path(out)), Path(), lambda _: "")[0].rows[0].cells["q"]
        is_typed = is_correction or out.endswith("xlsx")  # a workbook keeps a text as it is
        assert (cell.value, cell.checked) == (saved if is_typed else written, is_typed)


def test_a_table_without_seals_is_compared_with_what_the_models_say(review):
    review("t.csv")
    edit("t.csv", {"due": "3 May 2021"}, without=["file: seal", *(f"{x}: checked" for x in FIELDS)])
    row = review("t.csv")
    assert (marks(row), row["due"]) == ({"due": "yes"}, "2021-05-03")


def test_without_seals_what_an_earlier_run_said_is_not_taken_for_a_person(review):
    review("t.csv")
    edit("t.csv", {"due": "3 May 2021"}, without=["file: seal"])
    _receipt(Path("t.csv").read_bytes()).touch()  # as if version 0.1 had written just this
    assert marks(review("t.csv")) == {}
    earlier = {"due": "3 May 2021", "due: status": "unsure", "fee: quote": "The fee is $1."}
    edit("t.csv", earlier, without=["file: seal"])
    assert marks(review("t.csv")) == {"fee": "outdated"}


def test_json_lines_are_read_back_through_a_service_too(review, serve):
    Path("f.yaml").write_text(json.dumps(FIELDS))
    words = ["review", "in", "--fields=f.yaml", "--out=t.jsonl", f"--url={serve([]).url}"]
    CliRunner().invoke(app, words, catch_exceptions=False)
    row = json.loads(Path("t.jsonl").read_text())
    row["cells"]["audit"] |= {"quote": "it is DUE on 2 May 2021.", "value": "It is due"}
    Path("t.jsonl").write_text(json.dumps(row))
    for _ in range(2):
        CliRunner().invoke(app, words, catch_exceptions=False)
        cells = json.loads(Path("t.jsonl").read_text())["cells"]
        assert [name for name, cell in cells.items() if cell.get("checked")] == ["audit"]
        assert [cells["audit"][key] for key in ("value", "quote", "end")] == [
            "It is due",
            TEXT[:24],
            24,
        ]


def test_a_workbook_opens_on_its_values_and_a_change_there_is_a_correction(review):
    first = review("t.xlsx")
    head, values = load_workbook("t.xlsx").active.values
    assert head == ("file", *FIELDS, "file: seal")
    assert values[1:4] == (datetime(2021, 5, 2), 1200.5, "The fox keeps the books.")
    edit("t.xlsx", {}, sheet="Values")
    assert review("t.xlsx") == first

    edit("t.xlsx", {"due": None, "audit": "It is due on 2 May 2021."}, sheet="Values")
    edit("t.xlsx", {"parties": "A Ltd; B Ltd"}, sheet="Values")
    edit("t.xlsx", {"fee": 99})
    [document] = load_corrections(Path("t.xlsx"), Settings()).documents
    quotes = {label: TEXT[start:end] for start, end, label in document.spans}
    assert quotes == {"audit": "It is due on 2 May 2021.", "fee": first["fee: quote"]}
    assert document.unknown == {"parties"}
    for _ in range(2):
        row = review("t.xlsx")
        assert marks(row) == dict.fromkeys(FIELDS, "yes")
        assert (row["due: status"], row["fee"]) == ("absent", 99)
        assert (row["audit"], row["parties"]) == ("It is due on 2 May 2021.", "A Ltd; B Ltd")


def test_two_sheets_that_correct_a_cell_differently_are_refused(review):
    review("t.xlsx")
    edit("t.xlsx", {"fee": 98}, sheet="Values")
    edit("t.xlsx", {"fee": 99})
    with pytest.raises(InputError, match="column 'fee': the sheet Values has another change"):
        read_table(Path("t.xlsx"))


@pytest.mark.parametrize(("kept", "cut"), [("Values", "Review"), ("Review", "Values")])
def test_a_row_deleted_from_one_sheet_teaches_nothing_but_keeps_its_correction(review, kept, cut):
    Path("in/b.txt").write_text(f"{TEXT} That is all.", "utf-8")
    review("t.xlsx")
    edit("t.xlsx", {"fee": 99}, sheet=kept)
    (book := load_workbook("t.xlsx"))[cut].delete_rows(2)
    book.save("t.xlsx")
    [document] = load_corrections(Path("t.xlsx"), Settings()).documents
    assert document.text.endswith("That is all.")
    assert review("t.xlsx")["fee"] == 99
