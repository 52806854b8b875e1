"""A grid as a person reads it: which rows are headings, and what they say about each cell."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from unabridged_model.text.grids import Grid, Line, grids

MAX_CELL = 120  # code points; a longer cell is prose, and is read as that

_MAX_HEADERS = 5
_FIGURE = re.compile(
    r"[-−–+(\s]*(?:[A-Z]{0,3}[$€£¥₹]|[A-Z]{3}\s)?[-−–(\s]*"
    r"(?:\.?\d[\d.,'’\s]*+\)?\s*(?:%|[a-z]{1,7}|[A-Z€£]{1,3})?[\s)*]*(?:\(\w\))?|[—–-]+\s*%?)"
    r"|(?i:none|nil|n/?[am])"
)
_YEARS = re.compile(r"(?:19|20)\d\d(?:\s*[-–/]\s*\d{2,4})?\s*(?:\*+|\(\w\)|[A-Z]{1,2})?")
_SCALE = re.compile(
    r"(?i:\bin (?:[$€£] ?|[a-z]{3} )?(?:thousand|million|billion|lakh|crore)s?\b)"
    r"|(?:[$€£¥]|\b[A-Z]{3}\b)\s?(?:['’]?000s?|(?i:m|mn|bn|k|(?:thousand|million|billion)s?))\b"
    r"(?![.,]\d)|(?<![\d,.])['’(]000['’]?s?\b"
    r"|(?i:(?:^|(?<=\()|(?<=, ))(?:thousand|million|billion)s\b)"
)
_UNSCALED = re.compile(
    r"(?i)%|\bper (?:\w+ ){0,2}(?:share|unit|cent)|\bpercent|\bratio\b|\bprice\b"
)


@dataclass(frozen=True, slots=True)
class Row:
    line: Line
    section: str  # the words of the row without values that it stands under
    headers: Sequence[Line]
    columns: Sequence[Sequence[str]]  # each one's headings, from the top down


@dataclass(frozen=True)
class Table:
    grid: Grid
    rows: Sequence[Row]  # those that have values
    title: str  # of its own rows, those that say something about every column

    @property
    def caption(self) -> str:
        return f"{self.grid.before} {self.title}"


@dataclass(frozen=True)
class Cell:
    table: Table
    row: Row
    number: int  # of its column
    label: str  # the first cell of its row
    value: Line

    @property
    def end(self) -> int:
        return self.value.start + len(self.value.text)

    @property
    def row_name(self) -> str:
        return ": ".join(x.rstrip(": .") for x in (self.row.section, self.label) if x)

    @property
    def column_name(self) -> str:
        return " ".join(self.row.columns[self.number])

    @property
    def scale(self) -> str | None:
        """Such as "in thousands", from the nearest heading that has one."""
        own = [self.label, self.column_name, self.row.section]
        if not is_figure(self.value.text) or re.search(r"[a-z%]", self.value.text):
            return None
        for words in own:
            if found := _SCALE.search(words):
                return found[0]
            if _UNSCALED.search(words):
                return None
        above = [self.table.grid.before, self.table.title, *self.row.columns[0]]
        return next((x for words in above[::-1] for x in _SCALE.findall(words)[::-1]), None)

    def context(self, limit: int) -> tuple[str, int]:
        """The table down to this row, and its start. Rows are left out if that is over `limit`."""
        grid, line = self.table.grid, self.row.line
        before = grid.before
        scale = max((found.start() for found in _SCALE.finditer(before)), default=len(before))
        lead = before[before.rfind("\n", 0, scale) + 1 :].lstrip() if before[scale:] else ""
        lines = grid.rows
        if line.start - lines[0].start > limit:
            titles = [x for x in lines[:_MAX_HEADERS] if _SCALE.search(x.text)]
            above = dict.fromkeys(x.text for x in (*titles, *self.row.headers))
            lead += "".join(f"{x}\n" for x in (*above, "…", self.row.section) if x)
        else:
            for each in (x for x in lines[: limit + 1] if x.start < line.start):
                lead += each.text + each.after
        return lead + line.text, line.start - len(lead)


def tables(text: str) -> Iterator[Table]:
    return (table for grid in grids(text) if (table := _read(grid)).rows)


def cells_of(table: Table, row: Row) -> list[Cell]:
    values = table.grid.cells(row.line)
    return [Cell(table, row, number, values[0].text, x) for number, x in enumerate(values)]


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) and not _YEARS.fullmatch(cell) and not _SCALE.search(cell)


def _read(grid: Grid) -> Table:
    """A row with fewer cells than the rest has no values: nothing says which column each is in."""
    sizes = Counter(len(grid.cells(line)) for line in grid.rows[:200])
    width = max(sizes, key=lambda size: (sizes[size], size))
    rows: list[Row] = []
    headers: list[tuple[Line, list[str]]] = []
    titles: list[str] = []
    template, sections, is_heading = Row(grid.rows[0], "", (), [()] * width), list[str](), True
    for line in grid.rows:
        cells = [cell.text for cell in grid.cells(line)]
        if not rows and len(cells) == width - 1 and not any(map(is_figure, cells)):
            cells.insert(0, "")  # a header often has no corner
        if not any(cells[1:]):
            sections += filter(None, cells[:1])
        elif len(cells) != width:
            continue
        elif _is_header(cells, headers if is_heading else None):
            titles += sections * (not rows)
            headers = [*headers * is_heading, (line, cells)]
            is_heading, sections = True, sections * bool(rows)
        else:
            if is_heading:
                columns, common = _columns([own for _, own in headers], width)
                template = replace(template, headers=[x for x, _ in headers], columns=columns)
                titles += common
            if sections or is_heading:
                template = replace(template, section=" ".join(sections))
            is_heading, sections = False, []
            if cells[0] or template.headers:
                rows.append(replace(template, line=line))
            if not cells[0] or cells[0].lower().startswith("total"):
                template = replace(template, section="")
    return Table(grid, rows, " ".join(titles))


def _is_header(cells: Sequence[str], above: Sequence[tuple[Line, Sequence[str]]] | None) -> bool:
    """`above` is None after a row of values, and otherwise holds the headers so far."""
    label, values = cells[0], [cell for cell in cells[1:] if cell]
    if any(is_figure(x) or len(x) > 2 * MAX_CELL for x in values):
        return False
    is_dated = all(_YEARS.search(x) for x in values)
    if above is None:
        return not label and is_dated
    if not above:  # two columns are most often names and their values
        return len(cells) > 2 or not label or (is_dated and len(values[0]) < 5)
    corner = above[-1][1][0]
    is_spanning = len(set(above[0][1][1:]) - {""}) < len(cells) - 1
    is_bare = not corner and (is_dated or is_spanning)
    return len(above) < _MAX_HEADERS and bool(
        not label or label == corner or is_bare or _SCALE.search(label)
    )


def _columns(headers: Sequence[Sequence[str]], width: int) -> tuple[list[list[str]], list[str]]:
    """Each column's headings, and the words that are about all of them."""
    columns: list[list[str]] = [[] for _ in range(width)]
    common = []
    for cells in headers:
        columns[0] += filter(None, cells[:1])
        words, *others = dict.fromkeys(filter(None, cells[1:]))
        is_centred = cells.count(words) == 1 and cells[-1] != words and not _YEARS.search(words)
        if not others and width > 2 and (is_centred or _SCALE.fullmatch(words.strip("()"))):
            common.append(words)
            continue
        last = ""
        for number in range(1, width):  # a heading spans the empty cells after it
            is_last = cells is headers[-1] and bool(columns[number])
            last = cells[number] or ("" if is_last else last)
            columns[number] += [last] * bool(last and last not in columns[number])
    return columns, common
