"""The runs of lines in a text that are rows of cells: with tabs, in Markdown, or as CSV."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

MAX_LINE = 20_000  # code points; a longer line is no row

_BEFORE = 400  # code points of the text above a grid, which may say what it holds
_TITLES = 8  # lines that a CSV file may have above its first row
_RECORDS = 3  # that must agree, to be taken for a CSV file
_CELLS = {
    "\t": re.compile(r"(?:^|(?<=\t))[^\S\t]*([^\t]*)"),
    "|": re.compile(r"(?:^\s*\||^|(?<=\|))\s*+(?!\Z)[*_`]*+((?:\\\||[^|])*+)"),
    **{
        x: re.compile(rf'(?:^|(?<={x})) *+(?:"((?:""|[^"])*+)" *+|([^{x}]*+))(?={x}|$)')
        for x in ",;"
    },
}
_RULE = re.compile(r"(?=.*[-=]{3})[-=:|+\s]*+|(?=.*\|)(?=.*(?:--|:-|-:))[-:|\s]*+")
_LINE = re.compile(r"[^\n\f]*+(?:[\n\f]|\Z)")  # the last is empty, and ends any grid
_BLANK = re.compile(r"\s*+")
_GROUPED = re.compile(r"\d,\d{3}(?!\d)")
_NUMBER = re.compile(r" *[-(]?[$€£]?\d[\d.,]*[)%]? *")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    start: int
    page: int
    after: str = ""  # all up to the next row: its line end, and any rule or end of a page


@dataclass(frozen=True)
class Grid:
    separator: str
    before: str  # the text above it, up to its first row
    rows: list[Line] = field(default_factory=list)

    def cells(self, row: Line) -> list[Line]:
        """Without the white space and the quotes around each."""
        found, pattern, at = [], _CELLS[self.separator], 0
        while at <= len(row.text) and (cell := pattern.search(row.text, at)):
            own = cell.lastindex or 1
            words = cell[own].rstrip().rstrip("*_`" * (self.separator == "|"))
            found.append(Line(words, row.start + cell.start(own), row.page))
            at = cell.end() + 1
        return found


def grids(text: str) -> Iterator[Grid]:
    """One goes on over a page's end, if only white space comes between rows of the same width."""
    grid, page, last = None, 1, 0  # where the last one ended
    records, resumes = _records(text), 0
    for found in _LINE.finditer(text):
        own = found[0].rstrip("\n\f\r") if len(found[0]) < MAX_LINE else ""
        line = Line(own, found.start(), page, found[0][len(own) :])
        page += found[0].endswith("\f")
        if line.start < resumes or (grid and _RULE.fullmatch(own)):
            continue
        separator = records.get(line.start) or _separator(text, line, grid)
        if grid and not separator and (resumes := _next_row(text, grid, line.start)):
            continue
        if grid:
            above = grid.rows[-1]
            grid.rows[-1] = replace(above, after=text[above.start + len(above.text) : line.start])
        if grid and separator != grid.separator:
            yield from [grid] * (len(grid.rows) > 1)
            grid, last = None, line.start
        if separator:
            grid = grid or Grid(separator, text[max(last, line.start - _BEFORE) : line.start])
            grid.rows.append(line)


def _separator(text: str, line: Line, grid: Grid | None) -> str | None:
    if "\t" in line.text:
        return "\t"
    if grid and grid.separator in line.text:
        return grid.separator
    if "|" not in line.text:
        return None
    bare, under = line.text.strip(), _line_at(text, line.start + len(line.text + line.after))
    is_ruled = "|" in under and _RULE.fullmatch(under)
    return "|" if is_ruled or bare[0] == bare[-1] == "|" else None


def _next_row(text: str, grid: Grid, start: int) -> int:
    """Where it goes on after blank lines, on the next page or in a CSV file. 0 if it does not."""
    blank, mark = next(_BLANK.finditer(text, start))[0], grid.separator
    at = start + max(blank.rfind("\n"), blank.rfind("\f")) + 1
    is_alike = _line_at(text, at).count(mark) == grid.rows[-1].text.count(mark)
    return at if is_alike and at > start and (mark in ",;" or "\f" in text[start - 1 : at]) else 0


def _line_at(text: str, start: int) -> str:
    return next(_LINE.finditer(text, start, start + MAX_LINE))[0]


def _records(text: str) -> dict[int, str]:
    """By its start, the separator of a CSV file's first row. Only titles may stand above it."""
    lines = list(islice(_LINE.finditer(text, 0, MAX_LINE * _RECORDS), _TITLES + _RECORDS))
    plain = [re.sub('"[^"]*"', "x", line[0]).strip("\r\n\f") for line in lines]
    for number, line in enumerate(lines[:_TITLES]):
        rows = list(filter(None, plain[number : number + _RECORDS]))
        for mark in ";," if plain[number] and len(rows) >= _RECORDS - (not number) else "":
            if _are_records([row.split(mark) for row in rows]) and not _GROUPED.search(rows[0]):
                return {line.start(): mark}
    return {}


def _are_records(rows: Sequence[Sequence[str]]) -> bool:
    """Prose has a space after a comma. Where these have, a column must hold only numbers."""
    header, *body = rows
    if not any(header[1:]) or any(len(row) != len(header) for row in body):
        return False
    if any(re.search(r"\t|\|", "".join(row)) for row in rows):
        return False
    if not any(cell.startswith(" ") for row in rows for cell in row[1:]):
        return True
    _, *columns = zip(*body, strict=True)
    return len(header) > 2 and any(all(map(_NUMBER.fullmatch, each)) for each in columns)
