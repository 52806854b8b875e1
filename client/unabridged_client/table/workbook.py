"""A review's table as an XLSX workbook, laid out for a person to read and correct."""

import contextlib
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

import xlsxwriter

from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Amount, Cell, Row
from unabridged_client.table.formats import (
    SEAL,
    VALUES,
    Heading,
    fitted,
    headings,
    seal,
    warnings_of,
)

_WIDTHS = {"value": 26, "quote": 60, "evidence": 60, "section": 22}
_HIDDEN = 255  # the width of a column that is not shown, and so needs no more lines
_LINE = 15  # points
_FEW_LINES, _MAX_LINES = 3, 16  # a longer text shows whole when its cell is selected
_FIRST_DATE = "1900-03-01"  # Excel has no earlier ones, or has them wrong

_UNDATED = datetime(1980, 1, 1)  # so that one table always gives the same bytes

_HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#1F3864"}
_FAILED = {"bg_color": "#F8CBAD"}
_CHECKED = {"bg_color": "#C6E0B4"}
_MARKS = {"unsure": {"bg_color": "#FFE699"}, "absent": {"font_color": "#7F7F7F"}}

Style = dict[str, Any]


def workbook(fields: Mapping[str, Field], rows: Sequence[Row]) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": _UNDATED})
        values = [Heading(name, "value") for name in fields]
        _add_cells(book, VALUES, values, fields, rows)
        _add_cells(book, "Review", list(headings(fields, rows)), fields, rows)
        warnings = _Sheet(book, "Warnings", {"file": 36, "field": 26, "warning": 110})
        for row in rows:
            if row.error:
                warnings.add([row.file, "", f"Not reviewed. {row.error}"], [_FAILED] * 3)
            for name, text in warnings_of(row):
                warnings.add([row.file, name, text])
        meanings = _Sheet(book, "Fields", {"field": 30, "what was looked for": 110})
        for name, field in fields.items():
            meanings.add([name, _meaning(field)])
    return file.getvalue()


def _add_cells(
    book: Any,
    name: str,
    columns: Sequence[Heading],
    fields: Mapping[str, Field],
    rows: Sequence[Row],
) -> None:
    widths = {"file": 36} | {"error": 36} if any(row.error for row in rows) else {"file": 36}
    first = len(widths)
    for column in columns:
        is_quote = column.part == "value" and fields[column.field].is_plain_clause
        widths[str(column)] = _WIDTHS.get("quote" if is_quote else column.part, 12)
    sheet = _Sheet(
        book, name, widths | {SEAL: _HIDDEN}, _FEW_LINES if name == VALUES else _MAX_LINES
    )
    sheet.cells.set_column(len(widths), len(widths), None, None, {"hidden": True})
    for row in rows:
        if row.error:
            sheet.add([row.file, row.error], [_FAILED] * 2)
            continue
        cells = [_entry(x, fields[x.field], row.cells[x.field]) for x in columns]
        entries = [(row.file, {"bold": True}), *[("", {})] * (first - 1), *cells, (seal(row), {})]
        sheet.add(*zip(*entries, strict=True))
    last = len(rows)
    sheet.cells.autofilter(0, 0, last, len(widths))  # so that sorting takes the seals along
    for number, column in enumerate(columns, first):
        if column.part == "status":
            choices = {"validate": "list", "source": ["found", "unsure", "absent"]}
            sheet.cells.data_validation(1, number, last, number, choices)


def _entry(column: Heading, field: Field, cell: Cell) -> tuple[Any, Style]:
    """Dates and amounts are the spreadsheet's own, so that they sort and add up."""
    style = (_CHECKED if cell.checked else _MARKS.get(cell.status, {})) | {
        "left": 2 if column.part == "value" else 1
    }
    value = cell.value if column.part == "value" else None
    if field.type == "date" and isinstance(value, str) and value >= _FIRST_DATE:
        with contextlib.suppress(ValueError):  # a person may have typed any words
            return date.fromisoformat(value), style | {"num_format": "d mmmm yyyy"}
    if isinstance(value, Amount) and value.currency != "%":
        decimals = ".00####" * isinstance(value.amount, float)
        unit = f'"{value.currency}" ' if value.currency else ""
        return value.amount, style | {"num_format": f"{unit}#,##0{decimals}"}
    return column.of(cell), style


def _meaning(field: Field) -> str:
    examples = f"Clauses such as: {field.examples[0]}" if field.examples else None
    parts = [
        field.clause or examples,
        field.label and f"The taught label {field.label}.",
        field.entity and f"Entities of the type {field.entity}.",
        field.classifier and f"The label that the model {field.classifier} gives.",
        field.question,
        " ".join(field.statements),
        f"What the built-in rule {field.rule} reads." if field.kind == "rule" else None,
    ]
    return " ".join(filter(None, parts))


class _Sheet:
    """Its header and its first column stay in view, and its rows are as high as their text."""

    def __init__(
        self, book: Any, name: str, widths: dict[str, int], max_lines: int = _MAX_LINES
    ) -> None:
        self.cells = book.add_worksheet(name)
        self._book = book
        self._widths = list(widths.values())
        self._formats: dict[str, Any] = {}
        self._num_rows = 0
        self._max_lines = max_lines
        self.cells.freeze_panes(1, 1)
        self.cells.set_landscape()
        self.cells.repeat_rows(0)
        self.cells.repeat_columns(0)
        for number, width in enumerate(self._widths):
            self.cells.set_column(number, number, width)
        self.add(list(widths), [_HEADER] * len(widths))

    def add(self, values: Sequence[Any], styles: Iterable[Style] | None = None) -> None:
        num_lines = 1
        for number, (value, style) in enumerate(zip(values, styles or [{}] * 3, strict=False)):
            place, format = (self._num_rows, number), self._format(style)
            if value and isinstance(value, str):  # `write` would make formulas and links of some
                self.cells.write_string(*place, _unmarked(fitted(value)), format)
                num_lines = max(num_lines, math.ceil(1.1 * len(value) / self._widths[number]))
            else:
                self.cells.write(*place, value, format)
        self.cells.set_row(self._num_rows, _LINE * min(num_lines, self._max_lines) + 3)
        self._num_rows += 1

    def _format(self, style: Style) -> Any:
        if (key := repr(style)) not in self._formats:
            common = {"text_wrap": True, "valign": "top", "align": "left", "border": 1}
            self._formats[key] = self._book.add_format(common | {"border_color": "#BFBFBF"} | style)
        return self._formats[key]


def _unmarked(text: str) -> str:
    """XlsxWriter takes a text of this form for its own markup, and would not escape it."""
    return f" {text}" if text.startswith("<r>") and text.endswith("</r>") else text
