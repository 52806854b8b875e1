"""A table in a document's text: as a grid, or as prose if it only lays the page out."""

from collections.abc import Iterable, Sequence

from unabridged.files.tables.cells import Row, is_figure, is_list_item
from unabridged.files.tables.grid import grid_lines
from unabridged.files.typography import TABLE, Look, marked, resolve, struck_caveats, tabled

_MIN_ROWS = 3  # with several cells each; such a table is a grid however much its cells hold
_MAX_ENTRY = 400  # characters; several paragraphs that are longer are a column of the page


def table_text(rows: Iterable[Row], *, is_sheet: bool = False) -> str:
    """Its cells' texts are marked, and so is the result."""
    rows = list(rows)
    is_struck = any(struck_caveats(cell.text) for row in rows for cell in row)
    trace = marked("…", Look.STRUCK) * is_struck  # for the warning, as the words will be gone
    rows = [[cell for cell in row if resolve(cell.text).strip()] for row in rows]
    if is_sheet or not is_layout(rows):
        return trace + tabled("\n".join(table_lines(rows)))
    return trace + "\n".join(
        (" " if _is_item(row) else "\n").join(cell.text.strip(" \n") for cell in row)
        for row in rows
        if row
    )


def table_lines(rows: Sequence[Row]) -> list[str]:
    """No cell may be empty."""
    parts = [part for row in rows for part in _unstacked(row)]
    return list(grid_lines([[x._replace(text=one_line(x.text)) for x in row] for row in parts]))


def one_line(text: str) -> str:
    return " ".join(resolve(text).split())


def is_layout(rows: Sequence[Row]) -> bool:
    """No cell may be empty."""
    num_full = sum(len(row) > 1 and not _is_item(row) for row in rows)
    texts = [cell.text.strip() for row in rows for cell in row]
    if num_full >= _MIN_ROWS:
        return sum(len(text) for text in texts if TABLE in text) > sum(map(len, texts)) / 2
    return not num_full or any(TABLE in x or ("\n" in x and len(x) > _MAX_ENTRY) for x in texts)


def _is_item(row: Row) -> bool:
    return len(row) == 2 and is_list_item([one_line(cell.text) for cell in row])


def _unstacked(row: Row) -> list[Row]:
    """Several rows may be typed into one, with a line of each cell for each."""
    if sum("\n" in cell.text.strip() for cell in row) < 2 or any(x.height > 1 for x in row):
        return [row]
    cells = [[x.strip() for x in resolve(cell.text).split("\n") if x.strip()] for cell in row]
    counts = {len(lines) for lines in cells if all(map(is_figure, lines))}
    if len(counts) != 1:
        return [row]
    [count] = counts
    return [
        [
            cell._replace(text=lines[n]) if len(lines) == count else cell._replace(height=count)
            for cell, lines in zip(row, cells, strict=True)
            if len(lines) == count or not n
        ]
        for n in range(count)
    ]
