"""The runs of lines in a text that are rows of cells: with tabs, in Markdown, or as CSV."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

MAX_LINE = 20_000  # code points; a longer line is no row

_BEFORE = 400  # code points of the text above a grid, which may say what it holds
_CELLS = {
    "\t": re.compile(r"(?:^|(?<=\t))[^\S\t]*([^\t]*)"),
    "|": re.compile(r"\|\s*((?:\\\||[^|])*+)(?=\|)"),
    **{x: re.compile(rf'(?:^|(?<={x}))(?:"((?:""|[^"])*+)"|([^{x}]*+))(?={x}|$)') for x in ",;"},
}
_RULE = re.compile(r"(?=.*[-=]{3})[-=:|+\s]*+")
_LINE = re.compile(r"[^\n\f]*+(?:[\n\f]|\Z)")  # the last is empty, and ends any grid
_NO_HEADER = re.compile(r"[,;] |\d,\d{3}(?!\d)")  # in a first line: it is prose, or an amount


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    start: int
    page: int
    after: str = ""  # a row's line end, and any rule that is drawn under it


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
            found.append(Line(cell[own].rstrip(), row.start + cell.start(own), row.page))
            at = cell.end() + (self.separator != "|")
        return found


def grids(text: str) -> Iterator[Grid]:
    grid, page, last = None, 1, 0  # where the last one ended
    for found in _LINE.finditer(text):
        own = found[0].rstrip("\n\f\r") if len(found[0]) < MAX_LINE else ""
        line = Line(own, found.start(), page, found[0][len(own) :])
        page += found[0].endswith("\f")
        separator, is_rule = _separator(line, grid), _RULE.fullmatch(own)
        if grid and separator != grid.separator and not is_rule:
            yield from [grid] * (len(grid.rows) > 1)
            grid, last = None, line.start
        if grid and is_rule:
            grid.rows[-1] = replace(grid.rows[-1], after=grid.rows[-1].after + found[0])
        elif separator:
            grid = grid or Grid(separator, text[max(last, line.start - _BEFORE) : line.start])
            grid.rows.append(line)


def _separator(line: Line, grid: Grid | None) -> str | None:
    if "\t" in line.text:
        return "\t"
    if (bare := line.text.strip()).startswith("|") and bare.endswith("|"):
        return "|"
    if grid and grid.separator in ",;" and grid.separator in line.text:
        return grid.separator
    # Only a file that starts with them is taken for comma-separated values.
    if not line.start and not _NO_HEADER.search(re.sub('"[^"]*"', "", line.text)):
        return next((x for x in ";," if x in line.text.rstrip(",;\r")), None)
    return None
