"""The corrections in a table that a person has edited, for the next table of the same files."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from unabridged.review.checked import carried, quoting, typed, with_corrections
from unabridged.review.edited import EditedCell, EditedRow
from unabridged.review.quotes import Finder, clauses_in, skeleton
from unabridged.review.rewriting import days_in, is_rewriting
from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import Cell, Row
from unabridged_client.table.formats import CUT, OUTDATED, Seal, bare_words, mark, seal
from unabridged_client.table.table import Table

_NO = "", "no", "n", "false", "0", OUTDATED  # in the column `checked`


def with_edits(
    table: Table, edited: Sequence[EditedRow], folder: Path, text_of: Callable[[Row], str]
) -> tuple[Table, int]:
    """The table with the corrections of an earlier one, and how many of those it does not show."""
    rows, num_left = list(table.rows), 0
    by_path = {os.path.realpath(row.file): number for number, row in enumerate(rows)}

    def at_its_path(old: EditedRow) -> list[int]:
        paths = (os.path.realpath(base / old.file.strip()) for base in (Path(), folder))
        return [by_path[x] for x in paths if x in by_path][:1]

    by_text: dict[str | None, list[int]] = {}  # of the files that are new, and so may have moved
    for number in set(range(len(rows))).difference(*map(at_its_path, edited)):
        by_text.setdefault(rows[number].text_digest, []).append(number)
    for old in edited:
        sealed = Seal.of(old.seal)
        found = at_its_path(old) or by_text.get(sealed.text_digest, [])
        row = rows[found[0]] if len(found) == 1 else Row(file=old.file)
        said = dict(_said(table.fields, old, sealed, row))
        num_left += len(said.keys() - row.cells.keys())
        if said := {name: cell for name, cell in said.items() if name in row.cells}:
            text = text_of(row)
            is_same = sealed.text_digest == row.text_digest if sealed.text_digest else None
            corrections = {
                name: _located(
                    table.fields[name], cell, old.cells[name], row.cells[name], text, is_same
                )
                for name, cell in said.items()
            }
            num_left += sum(corrections[name].outdated and said[name].checked for name in said)
            rows[found[0]] = with_corrections(table.fields, row, corrections)
            found.clear()  # no other old row takes this one too
    return Table(fields=table.fields, rows=rows), num_left


def _said(
    fields: Mapping[str, Field], old: EditedRow, sealed: Seal, row: Row
) -> Iterator[tuple[str, Cell]]:
    """Each cell that a person has changed or marked, as yet without its quote's place."""
    for name, given in old.cells.items():
        cell = given
        field, fresh = fields.get(name) or Field(question=name), row.cells.get(name)
        before = sealed.cells.get(mark(name))
        # With the same score, the model probably said then what it says now.
        if not before and fresh and cell.status != "unsure" and _has_score(cell, fresh):
            before = Seal.of(seal(row)).cells[mark(name)]
        status, value, quote = before or (cell.status[:1], mark(cell.value), mark(cell.quote))
        shown = fresh.shown if fresh else ""
        if old.is_csv and value == mark(shown) and is_rewriting(cell.value or "", shown):
            cell = replace(cell, value=shown)
        has_new_value = _differs(field, cell.value, value, shown)
        has_new_quote = _differs(
            Field(question=name), cell.quote, quote, fresh.quote if fresh else None
        )
        if field.is_plain_clause and has_new_quote and not has_new_value and value == quote:
            cell = replace(cell, value=cell.quote)
        is_rewritten = has_new_value or has_new_quote
        has_new_status = cell.status[:1] != status
        has_words = bool(bare_words(cell.value) or bare_words(cell.quote))
        if has_new_status and cell.status not in ("found", "absent") and not is_rewritten:
            continue  # that is how one takes a correction back
        if not (is_rewritten or has_new_status):
            if fresh and fresh.checked:  # the service has its own, which may be newer
                continue
            if cell.checked == OUTDATED:
                yield name, Cell(kind=field.kind, status="unsure", outdated=True)
            if cell.checked in _NO:
                continue
        is_cleared = (
            is_rewritten
            and cell.value is not None
            and not bare_words(cell.value)
            and not has_new_status
        )
        is_absent = cell.status == "absent" and (has_new_status or not is_rewritten)
        score = fresh.score if fresh else 0
        if is_absent or not has_words or (is_cleared and field.is_plain_clause):
            yield name, Cell(kind=field.kind, status="absent", score=score, checked=True)
            continue
        own, note = typed(field, cell.value or "")
        if (
            fresh
            and fresh.value
            and not _differs(field, cell.value, mark(fresh.shown), fresh.shown)
        ):
            own, note = fresh.value, None
        yield (
            name,
            Cell(kind=field.kind, status="found", value=own, note=note, score=score, checked=True),
        )


def _has_score(cell: EditedCell, fresh: Cell) -> bool:
    try:
        return abs(float(cell.score.replace(",", ".")) - fresh.score) <= 0.005001
    except ValueError:
        return False


def _differs(field: Field, text: str | None, sealed: str, fresh: str | None) -> bool:
    """A spreadsheet rewrites dates and amounts, and may save a CSV without some characters."""
    if text is None:
        return False
    value = typed(field, text)[0]
    forms = [text, "; ".join(value) if isinstance(value, list) else str(value or "")]
    if field.type == "date":
        forms += days_in(text)
    if fresh and bare_words(text) == bare_words(fresh).encode("cp1252", "replace").decode("cp1252"):
        forms.append(fresh)
    return sealed not in map(mark, forms)


def _located(
    field: Field, said: Cell, old: EditedCell, fresh: Cell, text: str, is_same: bool | None
) -> Cell:
    """`is_same` says whether the file is unchanged, if the row still has its seal."""
    quote = (old.quoted if field.is_plain_clause else old.quote or "").removesuffix(CUT)
    if said.outdated or (said.status == "absent" and is_same is not False):
        return said

    def placed(words: str) -> Cell | None:
        if is_same is False:
            moved = carried(said.model_copy(update={"quote": words}), text)
            return moved if moved.checked else None
        span = Finder(text).find(words, old) if skeleton(words) else None
        return quoting(said, text, *span) if span else None

    if said.status == "found":
        if whole := placed(quote):
            return whole
        parts = list(map(placed, clauses_in(quote)))
        if parts and all(parts):
            joined = "\n\n".join(" ".join((x.quote or "").split()) for x in parts if x)
            return said.model_copy(update={"quote": joined})
    if is_same is False or (is_same is None and quote):
        return said.model_copy(update={"checked": False, "outdated": True})
    if old.quote is None and fresh.start is not None and fresh.end:  # the value is in other words
        return quoting(said, text, fresh.start, fresh.end)
    note = "The quote is not in the file as it was pasted." if old.quote else said.note
    return said.model_copy(update={"quote": old.quote or None, "note": note})
