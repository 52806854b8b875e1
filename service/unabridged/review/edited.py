"""Reading a review's table back, as a spreadsheet or an editor has saved it."""

import contextlib
import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, get_args

from unabridged_client.errors import InputError
from unabridged_client.schema.common import Status
from unabridged_client.schema.reviews import Amount, Duration
from unabridged_client.table.formats import OUTDATED, SEAL, VALUES, Seal, bare, mark
from unabridged_client.text.files import read_text
from unabridged_model.datasets.tables import MAX_TITLE_LINES, SEPARATORS

_HEADING = re.compile(
    r"(.*?)(?:\s*:\s*(status|quote|evidence|page|section|score|checked|seal))?", re.I | re.DOTALL
)
_OUR_HEADER = re.compile(r'[^{\[\r\n]*: status"?[,;\t]')  # even if it has lost its `file`
_NOT_A_UNIT = re.compile(
    r'General|;.*|\[\$|-\w+\]|[_*].|[\]"\\#0,?@]|(?<=[#0])\.'
)  # in a number format
_NEXT_VALUE = re.compile(r"[^\s,\[\]]")

Grid = Iterable[list[str]]


@dataclass(frozen=True)
class EditedCell:
    status: str  # empty if nobody has said
    value: str | None  # None if the table has no column for it
    quote: str | None
    is_classifier: bool
    checked: str = ""  # as it was typed
    score: str = ""
    page: int | None = None
    start: int | None = None

    @property
    def quoted(self) -> str:
        """A clause whose value is its quote has only one column."""
        return (self.value if self.quote is None or self.is_classifier else self.quote) or ""

    def with_value(self, value: str) -> "EditedCell":
        """As typed where no status stands beside it. A new value does not confirm an old quote."""
        if not value.strip():
            return replace(self, status="absent", value="", quote=self.quote and "")
        is_known = self.status == "found" or self.quote is None or self.is_classifier
        return replace(self, status="found" if is_known else "", value=value)


@dataclass(frozen=True)
class EditedRow:
    place: str  # for messages: "review.xlsx, row 7"
    file: str
    cells: dict[str, EditedCell]
    seal: str = ""
    is_csv: bool = False
    is_deleted: bool = False  # from one of a workbook's two sheets of cells


def is_table(path: Path) -> bool:
    """Whether this is meant as a review's table. Its header tells, and no other data is zipped."""
    try:
        return path.is_file() and (
            zipfile.is_zipfile(path)
            or _rows(path) is not None
            or bool(_OUR_HEADER.match(read_text(path)))
        )
    except InputError:
        return False


def read_table(path: Path) -> list[EditedRow]:
    if (rows := _rows(path)) is None:
        raise InputError(
            f"{path} is not a review's table: it has no column `file` beside one such as "
            "`parties: status`. Give texts and their labels as CSV or JSON Lines."
        )
    kept: dict[str, EditedRow] = {}
    for row in rows:
        if not row.file.strip():
            raise InputError(f"{row.place}: it names no file.")
        if (first := kept.setdefault(row.file, row)).cells != row.cells:
            raise InputError(f"{row.place}: {first.place} is about {row.file} too. Keep one.")
    return list(kept.values())


def _rows(path: Path) -> Iterator[EditedRow] | None:
    if zipfile.is_zipfile(path):
        sheets = _sheets(path)
        rows = next(filter(None, (_of_grid(grid, path) for grid in sheets.values())), None)
        return rows and _with_values(rows, sheets.get(VALUES, []), path)
    text = read_text(path)
    if re.match(r"[\s\[]*\{", text):
        is_ours = re.search(r'"cells"\s*:\s*\{', text[:100_000])
        return _of_json(text, path) if is_ours else None
    grids = (_of_grid(_csv(text, separator, path), path) for separator in SEPARATORS)
    rows = next(filter(None, grids), None)
    return (replace(row, is_csv=True) for row in rows) if rows else None


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            sheets = load_workbook(file, data_only=True).worksheets
    except Exception:  # the zip's, the XML's or openpyxl's own
        raise InputError(f"{path} is not a workbook that can be read. Save it as XLSX.") from None
    return {x.title: [[unescape(_as_seen(y)) for y in row] for row in x.rows] for x in sheets}


def _with_values(rows: Iterable[EditedRow], sheet: Grid, path: Path) -> Iterator[EditedRow]:
    """With what a person has changed in the sheet of values. A row is known by its name or seal."""
    lines = dropwhile(lambda cells: SEAL not in cells or "file" not in cells, sheet)
    if not (header := next(lines, None)):
        yield from rows
        return
    entries = [dict(zip(header, cells, strict=True)) for cells in lines]
    by_file, by_seal = ({entry[key]: entry for entry in entries} for key in ("file", SEAL))
    rows = list(rows)
    files, seals = {row.file for row in rows}, {row.seal for row in rows}
    for entry in entries:
        if entry[SEAL] and entry["file"] not in files and entry[SEAL] not in seals:
            place, blank = f"{path}, sheet {VALUES}", EditedCell("", None, None, False)
            cells = {name: blank.with_value(value) for name, value in _changes(entry).items()}
            yield EditedRow(place, entry["file"], cells, entry[SEAL], is_deleted=True)
    for row in rows:
        own = by_file.get(row.file) or by_seal.get(row.seal)
        cells, sealed = dict(row.cells), Seal.of(own[SEAL] if own else "").cells
        for name, value in _changes(own).items() if own else ():
            old = cells.get(name) or EditedCell("", None, "", False)
            if old.value is not None and mark(old.value) == mark(value):
                continue
            if old.value is not None and mark(old.value) != sealed[mark(name)][1]:
                raise InputError(
                    f"{row.place}, column {name!r}: the sheet {VALUES} has another change to it. "
                    "Make the two alike."
                )
            cells[name] = old.with_value(value)
        yield replace(row, cells=cells, is_deleted=not own)


def _changes(entry: dict[str, str]) -> dict[str, str]:
    sealed = Seal.of(entry[SEAL]).cells
    marked = ((name, value, sealed.get(mark(name))) for name, value in entry.items())
    return {name: value for name, value, marks in marked if marks and marks[1] != mark(value)}


def _as_seen(cell: Any) -> str:
    """To a spreadsheet, dates and amounts are numbers, and a currency is part of a format."""
    if isinstance(value := cell.value, datetime):
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if (unit := _NOT_A_UNIT.sub("", cell.number_format).strip()) == "%":
        return f"{value * 100:.10g}%"
    is_amount = unit or "#,##0" in cell.number_format
    return str(Amount(amount=value, currency=unit)) if is_amount else str(value)


def _csv(text: str, separator: str, path: Path) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None).readlines()
    tops = (next(csv.reader([x], delimiter=separator, skipinitialspace=True)) for x in lines)
    for number, cells in enumerate(islice(tops, MAX_TITLE_LINES), 1):
        yield cells
        if _columns(cells):
            rows = csv.reader(
                lines[number:], delimiter=separator, skipinitialspace=True, strict=True
            )
            try:
                yield from rows
            except csv.Error as error:
                raise InputError(
                    f"{path}, line {number + rows.line_num}: a quoted cell is not closed properly "
                    f"({error}). Inside one, write each quotation mark twice."
                ) from None
            return


def _columns(header: list[str]) -> list[tuple[str, str]] | None:
    """Each column's field and part, if this is the header."""
    matches = (_HEADING.fullmatch(bare(cell).strip(" \t\xa0\ufeff")) for cell in header)
    columns = [(x[1], (x[2] or "value").lower()) for x in matches if x]
    columns = [("file", part) if name.lower() == "file" else (name, part) for name, part in columns]
    has_status = any(part == "status" for _, part in columns)
    return columns if ("file", "value") in columns and has_status else None


def _of_grid(grid: Grid, path: Path) -> Iterator[EditedRow] | None:
    lines = enumerate(grid, 1)
    tops = (_columns(cells) for _, cells in islice(lines, MAX_TITLE_LINES))
    if not (columns := next(filter(None, tops), None)):
        return None
    names = [name for name, part in columns if part == "status"]

    def rows() -> Iterator[EditedRow]:
        if twice := [x for x in columns if x[0] in ("file", *names) and columns.count(x) > 1]:
            raise InputError(f"{path} has two columns for the {twice[0][1]} of {twice[0][0]!r}.")
        for number, cells in lines:
            place = f"{path}, row {number}"
            if "".join(cells[len(columns) :]).strip():
                raise InputError(f"{place}: it has more cells than the header has columns.")
            if "".join(cells).strip() and _columns(cells) != columns:
                own = dict.fromkeys(columns, "") | dict(
                    zip(columns, map(bare, cells), strict=False)
                )
                found = {name: _of_columns(own, name, place) for name in names}
                if own["file", "value"].strip() or any(x.status for x in found.values()):
                    yield EditedRow(
                        place, own["file", "value"], found, own.get(("file", "seal"), "")
                    )

    return rows()


def _of_columns(row: dict[tuple[str, str], str], name: str, place: str) -> EditedCell:
    page = row.get((name, "page"), "").strip()
    return EditedCell(
        _status(row[name, "status"], place, name),
        row.get((name, "value")),
        row.get((name, "quote"), row.get((name, "evidence"))),
        (name, "evidence") in row,
        row.get((name, "checked"), "").strip().lower(),
        row.get((name, "score"), ""),
        int(page) if page.isdecimal() else None,
    )


def _of_json(text: str, path: Path) -> Iterator[EditedRow]:
    """One row after another, however an editor has laid them out, or the service's whole reply."""
    text = io.StringIO(text, newline=None).read()
    decoder, end, line = json.JSONDecoder(), 0, 1
    while start := _NEXT_VALUE.search(text, end):
        line += text.count("\n", end, start.start())
        place = f"{path}, line {line}"
        try:
            value, end = decoder.raw_decode(text, start.start())
            for row in value.get("rows", [value]):
                cells = {name: _of_object(own, name, place) for name, own in row["cells"].items()}
                yield EditedRow(place, "" + row["file"], cells, str(row.get("seal", "")))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}: this is not JSON ({error.msg})."
            ) from None
        except (KeyError, TypeError, AttributeError):
            raise InputError(
                f"{place}: a row needs `file` and `cells`, and each cell needs a `status`."
            ) from None
        line += text.count("\n", start.start(), end)


def _of_object(cell: dict[str, Any], name: str, place: str) -> EditedCell:
    value = "" if cell.get("value") is None else cell["value"]
    if isinstance(value, dict):
        with contextlib.suppress(ValueError):
            value = (Amount if "amount" in value else Duration).model_validate(value)
    numbers = (cell[key] if type(cell.get(key)) is int else None for key in ("page", "start"))
    return EditedCell(
        _status(str(cell["status"] or ""), place, name),
        "; ".join(map(str, value)) if isinstance(value, list) else str(value),
        str(cell.get("quote") or ""),
        cell.get("kind") == "classifier",
        "yes" if cell.get("checked") else OUTDATED if cell.get("outdated") else "",
        str(cell.get("score", "")),
        *numbers,
    )


def _status(written: str, place: str, name: str) -> str:
    if (status := written.strip().lower()) and status not in get_args(Status):
        raise InputError(
            f"{place}, column {name!r}: the status {written[:40]!r} is not `found`, `unsure` or "
            "`absent`."
        )
    return status
