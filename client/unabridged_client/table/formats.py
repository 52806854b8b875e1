"""What a table's files have in common, and the table as CSV."""

import csv
import hashlib
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from unabridged_client.errors import InputError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Cell, Row

Format = Literal["xlsx", "csv", "jsonl"]
Part = Literal["value", "status", "quote", "evidence", "page", "section", "score", "checked"]

MEDIA_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv",
    "jsonl": "application/jsonl",
}

SEAL, OUTDATED = "file: seal", "outdated"
VALUES = "Values"  # the sheet on which a workbook opens
CUT = " [cut short]"
MAX_CELL = 32_767  # UTF-16 units: all that a spreadsheet's cell holds
# Where a formula could start. In much of Europe, a spreadsheet cuts a CSV's lines at semicolons.
_BORDER, _FORMULA = r"(?:^|(?<=[;\n]))", r"(?=[\s\"]*[=+\-@＝＋－＠])"

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Heading(NamedTuple):
    field: str
    part: Part

    def __str__(self) -> str:
        return self.field if self.part == "value" else f"{self.field}: {self.part}"

    def of(self, cell: Cell) -> str | float | None:
        if self.part == "score":
            return round(cell.score, 2)
        if self.part in ("quote", "evidence"):  # one without a place may be several clauses
            quote = cell.quote or ""
            return quote if cell.start is None else " ".join(quote.split())
        if self.part == "checked":
            return "yes" if cell.checked else OUTDATED if cell.outdated else None
        plain = {"status": cell.status, "page": cell.page, "section": cell.section}
        return cell.shown if self.part == "value" else plain[self.part]


def headings(fields: Mapping[str, Field], rows: Sequence[Row]) -> Iterator[Heading]:
    """The columns after `file`. A clause whose values are all its quotes has them only once."""
    for name, field in fields.items():
        quote: Part = "evidence" if field.classifier else "quote"
        parts: list[Part] = ["value", "status", quote, "page", "section", "score", "checked"]
        cells = (row.cells[name] for row in rows if row.cells)
        if field.is_plain_clause and all(bare_words(x.shown) == bare_words(x.quote) for x in cells):
            parts.remove(quote)
        yield from (Heading(name, part) for part in parts)


def bare_words(text: str | None) -> str:
    """What is left of a text in any format, whatever has saved it."""
    return fitted(" ".join(unicodedata.normalize("NFC", text or "").split())).strip(",;: ")


def mark(text: str | None) -> str:
    return hashlib.sha256(bare_words(text).encode()).hexdigest()[:5]


def seal(row: Row) -> str:
    """A row as it was written, in short. It tells later what a person has changed."""
    cells = (
        mark(name) + x.status[0] + mark(x.shown) + mark(x.quote) for name, x in row.cells.items()
    )
    return " ".join([f"1:{row.text_digest or ''}", *cells])


@dataclass(frozen=True)
class Seal:
    text_digest: str
    cells: Mapping[str, tuple[str, str, str]]  # by a name's mark: those of status, value and quote

    @classmethod
    def of(cls, written: str) -> "Seal":
        text = re.match(r"\s*1:(\w*)", written)
        cells = re.findall(r" (\w{5})([fua])(\w{5})(\w{5})\b", written) if text else []
        return cls(text[1] if text else "", {name: tuple(marks) for name, *marks in cells})


def warnings_of(row: Row) -> Iterator[tuple[str, str]]:
    """Each with its field, if it is about one."""
    yield from (("", warning) for warning in row.warnings)
    yield from ((name, cell.note) for name, cell in row.cells.items() if cell.note)


def fitted(text: str) -> str:
    """Without control characters, and no longer than a cell."""
    text = _UNPRINTABLE.sub("\ufffd", text)
    if len(units := text.encode("utf-16-le")) <= 2 * MAX_CELL:
        return text
    return units[: 2 * (MAX_CELL - len(CUT))].decode("utf-16-le", "ignore") + CUT


def format_of(path: Path) -> Format:
    for format in get_args(Format):
        if path.suffix.lower() == f".{format}":
            return format  # type: ignore[no-any-return]
    raise InputError(f"The table's name must end in .xlsx, .csv or .jsonl, and {path} does not.")


def as_csv(fields: Mapping[str, Field], rows: Sequence[Row]) -> bytes:
    columns, file = list(headings(fields, rows)), io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_inert, ["file", *map(str, columns), "error", "warnings", SEAL]))
    for row in rows:
        cells = [x.of(row.cells[x.field]) if row.cells else None for x in columns]
        said = " ".join(f"{name}: {text}" if name else text for name, text in warnings_of(row))
        writer.writerow(map(_inert, [row.file, *cells, row.error, said, seal(row)]))
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for ANSI


def bare(cell: str) -> str:
    """Without the apostrophes that kept it from being a formula."""
    return re.sub(f"{_BORDER}'{_FORMULA}", "", cell)


def _inert(cell: str | float | None) -> str | float | None:
    """An apostrophe keeps a spreadsheet from taking a text for a formula."""
    return fitted(re.sub(_BORDER + _FORMULA, "'", cell)) if isinstance(cell, str) else cell
