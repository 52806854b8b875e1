"""A grid as a person reads it: which rows are headings, and what they say about each cell."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from unabridged_model.text.grids import Grid, Line, grids
from unabridged_model.text.scales import PERHAPS, SCALE, last_note, scale_of

MAX_CELL = 120  # code points; a longer cell is prose, and is read as that

_MAX_HEADERS, _MAX_LABEL = 5, 12  # rows; words
_ABOVE, _BELOW = 4000, 200  # code points around a table, where a note may give it a scale
_CONTENTS = re.compile(r"(?i)\b(?:contents|pages?)\b")
_FIGURE = re.compile(
    r"[-−–+(\s]*(?:[A-Z]{0,3}[$€£¥₹]|[A-Z]{3}\s)?[-−–(\s]*"
    r"(?:\.?\d[\d.,'’\s]*+\)?\s*(?:%|[a-z]{1,7}|[A-Z€£]{1,3})?[\s)*]*(?:\(\w\))?|[—–-]+\s*%?)"
    r"|(?i:none|nil|n/?[am])"
)
_YEARS = re.compile(r"(?:19|20)\d\d(?:\s*[-–/]\s*\d{2,4})?\s*(?:\*+|\(\w\)|[A-Z]{1,2})?")


@dataclass(frozen=True, slots=True)
class Row:
    line: Line
    section: str  # the words of the row without values that it stands under
    headers: Sequence[Line]
    columns: Sequence[Sequence[str]]  # each one's headings, from the top down
    note: str  # the words above it that give its figures a scale
    origin: int  # where its own table starts, since a grid may hold several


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
        value = self.value.text
        if not _FIGURE.fullmatch(value[:MAX_CELL]) or re.search(r"[a-z%]|\d ?[KMB]\b", value):
            return None
        if _YEARS.fullmatch(value) and not _YEARS.search(self.column_name):
            return (own := SCALE.search(self.column_name)) and own[0]
        beside = (x.text for x in self.table.grid.cells(self.row.line)[1 : self.number])
        units = [x for x in beside if x == "%" or SCALE.fullmatch(x)]
        headings = [self.label, *units[-1:], self.column_name, self.row.section]
        return scale_of(value, headings, self.row.note)

    def context(self, limit: int) -> tuple[str, int]:
        """The table down to this row, and its start. Rows are left out if that is over `limit`."""
        grid, line = self.table.grid, self.row.line
        lines = grid.rows[bisect_left(grid.rows, self.row.origin, key=lambda x: x.start) :]
        before = grid.before * (len(lines) == len(grid.rows))
        scale = max((found.start() for found in SCALE.finditer(before)), default=len(before))
        lead = before[before.rfind("\n", 0, scale) + 1 :].lstrip() if before[scale:] else ""
        if line.start - lines[0].start > limit:
            titles = [x for x in lines[:_MAX_HEADERS] if SCALE.search(x.text)]
            above = dict.fromkeys(x.text for x in (*titles, *self.row.headers))
            lead += "".join(f"{x}\n" for x in (*above, "…", self.row.section) if x)
        else:
            for each in (x for x in lines[: limit + 1] if x.start < line.start):
                lead += each.text + each.after
        return lead + line.text, line.start - len(lead)


def tables(text: str) -> Iterator[Table]:
    last = 0  # where the one before ended
    for grid in grids(text):
        start, end = grid.rows[0].start, grid.rows[-1].start + len(grid.rows[-1].text)
        below = text[end : end + _BELOW].strip().partition("\n")[0]
        is_remark = re.match(r"(?i)\W*(?:notes?\W+)?(?:all )?(?:amounts|figures|values)", below)
        far = last_note(text[max(last, start - _ABOVE) : start] + "\n" + below * bool(is_remark))
        table, last = (
            _read(grid, last_note(grid.before) or (far and PERHAPS + far.removeprefix(PERHAPS))),
            end,
        )
        if table.rows and not _is_contents(table) and not _is_prose(table):
            yield table


def cells_of(table: Table, row: Row) -> list[Cell]:
    values = table.grid.cells(row.line)
    return [Cell(table, row, number, values[0].text, x) for number, x in enumerate(values)]


def is_figure(cell: str) -> bool:
    is_number = len(cell) <= MAX_CELL and _FIGURE.fullmatch(cell)
    return bool(is_number) and not _YEARS.fullmatch(cell) and not SCALE.search(cell)


def _is_prose(table: Table) -> bool:
    """It has no figures, and its tabs stand among spaces or after sentences."""
    lines = table.grid.rows[:20]
    rows = [[x.text for x in table.grid.cells(line)] for line in lines]
    if any(is_figure(cell) for row in rows for cell in row[1:]):
        return False
    is_spaced = all(" \t " in line.text for line in lines)
    return is_spaced or 2 * sum(len(row[0].split()) > _MAX_LABEL for row in rows) >= len(rows)


def _is_contents(table: Table) -> bool:
    """Its only figures are numbers of pages, which answer nothing."""
    rows = [[x.text for x in table.grid.cells(row.line)] for row in table.rows[:20]]
    pages = [int(row[-1]) for row in rows if re.fullmatch(r"\d{1,3}", row[-1])]
    if len(pages) < max(3, 0.8 * len(rows)) or any(is_figure(x) for row in rows for x in row[1:-1]):
        return False
    heading = " ".join(table.rows[0].columns[-1])
    is_named = _CONTENTS.search(heading or table.caption[-80:]) or (pages[3:] and not heading)
    return bool(is_named) and pages == sorted(pages)


def _read(grid: Grid, note: str) -> Table:
    """A row with fewer cells than the rest has no values: nothing says which column each is in."""
    width = _width(grid)
    rows: list[Row] = []
    headers: list[tuple[Line, list[str]]] = []
    titles: list[str] = []
    template = Row(grid.rows[0], "", (), [()] * width, "", grid.rows[0].start)
    sections, is_heading, resumes = list[str](), True, 0  # after the last row of values
    above: list[str] = []  # the last row of values
    for line in grid.rows:
        cells = [cell.text for cell in grid.cells(line)]
        if not rows and len(cells) == width - 1 and not any(map(is_figure, cells)):
            cells.insert(0, "")  # a header often has no corner
        if not any(cells[1:]):
            sections += filter(None, cells[:1])
            note = last_note("".join(cells)) or note
            continue
        if len(cells) != width:
            continue
        is_overleaf = bool(rows) and line.page > rows[-1].line.page
        is_apart = is_overleaf or (rows and sections)
        is_again = bool(headers) and cells == headers[0][1]
        is_other = is_apart and not (is_heading or is_again) and _opens_another(cells, above)
        is_later = not is_heading and _are_years(cells[1:]) and _are_years(_lowest(headers))
        if is_again or is_other or is_later or _is_header(cells, headers if is_heading else None):
            is_titled = bool(sections) and not (is_again and is_overleaf)
            is_renamed = bool(headers) and cells[0] not in ("", headers[0][1][0])
            if not is_heading and (is_other or is_titled or is_renamed):
                template, own = replace(template, origin=resumes), last_note("\n".join(sections))
                note = own if is_other or own else note and PERHAPS + note.removeprefix(PERHAPS)
            if is_again and is_overleaf:
                sections = sections or [template.section]
            titles += sections * (not rows)
            headers = [*headers * is_heading, (line, cells)]
            is_heading, sections = True, sections * bool(rows)
            continue
        if is_heading:
            columns, common = _columns([own for _, own in headers], width)
            template = replace(template, headers=[x for x, _ in headers], columns=columns)
            titles += common
            note = last_note("\n".join([*common, *columns[0]])) or note
        if sections or is_heading:
            template = replace(template, section=" ".join(sections[-_MAX_HEADERS:]))
        is_heading, sections, above = False, [], cells
        resumes = line.start + 1
        if cells[0] or template.headers:
            rows.append(replace(template, line=line, note=note))
        if not cells[0] or cells[0].lower().startswith("total"):
            template = replace(template, section="")
    return Table(grid, rows, " ".join(titles[-2 * _MAX_HEADERS :]))


def _width(grid: Grid) -> int:
    """That of most rows, unless they have lost their empty cells and another has more figures."""
    rows = [grid.cells(line) for line in grid.rows[:200]]
    sizes = Counter(map(len, rows))
    usual = max(sizes, key=lambda size: (sizes[size], size))
    wider = (row for row in rows if len(row) > usual and grid.separator == "\t")
    return max([usual, *(1 + sum(is_figure(x.text) for x in row[1:]) for row in wider)])


def _opens_another(cells: Sequence[str], above: Sequence[str]) -> bool:
    """It has only words where the row above has figures, as when a sheet holds two tables."""
    pairs = [(own, other) for own, other in zip(cells[1:], above[1:], strict=True) if own]
    return all(
        is_figure(other) and own[0].isalpha() and not (is_figure(own) or _YEARS.search(own))
        for own, other in pairs
    )


def _lowest(headers: Sequence[tuple[Line, Sequence[str]]]) -> Sequence[str]:
    return headers[-1][1][1:] if headers else ()


def _are_years(values: Sequence[str]) -> bool:
    """One after another, which figures that only look like years seldom are."""
    years = [int(x[:4]) for x in values if _YEARS.fullmatch(x)]
    steps = {abs(one - other) for one, other in pairwise(years)}
    return len(years) == len(values) and steps == {1}


def _is_header(cells: Sequence[str], above: Sequence[tuple[Line, Sequence[str]]] | None) -> bool:
    """`above` is None after a row of values, and otherwise holds the headers so far."""
    label, values = cells[0], [cell for cell in cells[1:] if cell]
    if any(is_figure(x) or len(x) > 2 * MAX_CELL for x in values):
        return False
    is_dated = all(_YEARS.search(x) for x in values)
    if above is None:
        years = [int(x) for x in values if x.isdecimal()] or [0]  # or totals that look like them
        return not label and is_dated and max(years) - min(years) <= 10
    if not above:  # two columns are most often names and their values
        return len(cells) > 2 or not label or (is_dated and len(values[0]) < 5)
    corner = above[-1][1][0]
    is_spanning = len(set(above[0][1][1:]) - {""}) < len(cells) - 1
    is_bare = not corner and (is_dated or is_spanning) and not _are_years(_lowest(above))
    return len(above) < _MAX_HEADERS and bool(
        not label or label == corner or is_bare or SCALE.search(label)
    )


def _columns(headers: Sequence[Sequence[str]], width: int) -> tuple[list[list[str]], list[str]]:
    """Each column's headings, and the words that are about all of them."""
    columns: list[list[str]] = [[] for _ in range(width)]
    common = []
    for cells in headers:
        columns[0] += filter(None, cells[:1])
        words, *others = dict.fromkeys(filter(None, cells[1:]))
        is_centred = cells.count(words) == 1 and cells[-1] != words and not _YEARS.search(words)
        if not others and width > 2 and (is_centred or SCALE.fullmatch(words.strip("()"))):
            common.append(words)
            continue
        last = ""
        for number in range(1, width):  # a heading spans the empty cells after it
            is_last = cells is headers[-1] and bool(columns[number])
            last = cells[number] or ("" if is_last else last)
            columns[number] += [last] * bool(last and last not in columns[number])
    return columns, common
