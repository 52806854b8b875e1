"""Records from CSV and TSV, as spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from unabridged_client.errors import InputError
from unabridged_model.datasets.entries import Entry, find_fields

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50

csv.field_size_limit(2**31 - 1)  # a cell holds a whole document


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]


def table_records(text: str, name: str, *, is_labelled: bool) -> list[Entry]:
    lines = io.StringIO(text, newline=None).readlines()
    header = _find_header(lines, name, is_labelled)
    try:
        records = list(_records(lines, header, name, has_quoting=True))
    except InputError as error:
        if header.separator != "\t":
            raise
        try:  # programs often write TSV in which a quotation mark is just a character
            return list(_records(lines, header, name, has_quoting=False))
        except InputError:
            raise error from None
    if header.separator == "\t":
        _check_unmerged(records, header)
    return records


def _check_unmerged(records: list[Entry], header: Header) -> None:
    """A cell has swallowed rows if it holds a whole label, or has the tabs of a QA table's rows."""
    given = [each.fields.get("labels", [each.fields.get("label")]) for each in records]
    labels = {str(label) for each in given for label in each if label}
    for record in records:
        text = record.fields["text"]
        if "question" in header.columns:
            cells = [(str(record.fields[field]), n) for field, n in header.columns.items()]
            is_merged = any(_spans_rows(cell, n, len(header.cells)) for cell, n in cells)
        else:
            is_merged = (
                "\n" in text and "\t" in text and bool(labels & {*re.split(r"[\t\n]", text)})
            )
        if is_merged:
            raise record.error(
                "a quotation mark opens a cell that takes in the next rows. Put quotation marks "
                "round the cell, and write each one inside it twice. If the cell does hold such "
                "rows, save the table as CSV."
            )


def _spans_rows(cell: str, column: int, width: int) -> bool:
    """Whether it reads as the rest of its row, any whole rows, and another up to its column."""
    tabs = [line.count("\t") for line in cell.split("\n") if line]
    return (
        len(tabs) > 1
        and tabs[0] == width - 1 - column
        and all(count == width - 1 for count in tabs[1:-1])
        and column <= tabs[-1] < width
    )


def _find_header(lines: list[str], name: str, is_labelled: bool) -> Header:
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        for separator in SEPARATORS:
            cells = _stripped(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            columns = find_fields(cells, f"{name}, line {number}")
            has_labels = bool(columns.keys() & {"label", "labels", "question"})
            if "text" in columns and (has_labels or not is_labelled):
                return Header(number, separator, cells, columns)
    first = next(line.strip() for line in lines if line.strip())
    wanted = 'them "text" and "label" (or "labels"), or "text", "question" and "answer"'
    raise InputError(
        f"{name} has no header row that names its columns; it starts with {first[:60]!r}. Name "
        + (
            f"{wanted}. For a CoNLL file, add --task tag."
            if is_labelled
            else 'the one that holds the documents "text".'
        )
    )


def _records(lines: list[str], header: Header, name: str, *, has_quoting: bool) -> Iterator[Entry]:
    rows = csv.reader(
        lines[header.line :],
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=header.separator + " " in lines[header.line - 1],
        strict=True,
    )
    while True:
        place = f"{name}, line {header.line + rows.line_num + 1}"
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f"{place}: a quoted cell is not closed properly ({error}). Inside one, write each "
                "quotation mark twice."
            ) from None
        filled = _stripped(cells)
        if len(filled) > len(header.cells):
            raise InputError(
                f"{place}: there are {len(filled)} cells under a header of {len(header.cells)}. "
                f"Put quotation marks round a cell that holds {header.separator!r}."
            )
        if filled and filled != header.cells:  # joined files repeat their header
            cells += [""] * (len(header.cells) - len(cells))
            fields: dict[str, Any] = {field: cells[n] for field, n in header.columns.items()}
            if "labels" in fields:
                fields["labels"] = _label_list(fields["labels"])
            yield Entry(place, fields)


def _stripped(cells: list[str]) -> list[str]:
    """Without spaces round each cell, or the empty cells that end the row."""
    stripped = [cell.strip().lstrip("\ufeff") for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def _label_list(cell: str) -> Any:
    """`a; b`, `a|b`, `a, b`, or a list as JSON or pandas writes it."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return json.loads(cell)
        except ValueError:
            return [label.strip(" '") for label in cell[1:-1].split(",") if label.strip()]
    separator = r"[;|\n]" if re.search(r"[;|\n]", cell) else ","
    return [label for label in re.split(separator, cell) if label.strip()]
