"""The character formatting of an Excel 97-2003 file."""

import io
import itertools
import re
import struct
from collections.abc import Iterator
from typing import Any

import xlrd

from unabridged.files.caveats import Caveat, notice, unread
from unabridged.files.content import listing
from unabridged.files.embedded import holds_text, skipped_pictures
from unabridged.files.office.overlay import HIDDEN_CELLS, Overlay, Run
from unabridged.files.office.records import inside
from unabridged.files.symbols import shown
from unabridged.files.typography import Look

_DRAWINGS, _CONTINUE, _END = 0x00EB, 0x003C, 0x000A  # kinds of record
_PICTURE = 0xF000, 0xF001, 0xF007  # the path to each among the drawings
_SIGNATURE = re.compile(b"\x89PNG|\xff\xd8\xff")


def xls_overlay(data: bytes, stream: bytes = b"") -> tuple[Overlay, list[Caveat]]:
    """`stream` is the workbook in the file, if it is of a version that can hold pictures."""
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    overlay, struck, has_hidden = Overlay(), [], False
    for sheet in book.sheets():
        columns = {n for n, column in sheet.colinfo_map.items() if column.hidden}
        for row in range(sheet.nrows):
            is_hidden = sheet.visibility or getattr(sheet.rowinfo_map.get(row), "hidden", False)
            for column, cell in enumerate(sheet.row(row)):
                if cell.value == "":
                    continue
                font = book.xf_list[cell.xf_index].font_index
                if is_hidden or column in columns:
                    has_hidden = True
                elif cell.ctype == xlrd.XL_CELL_TEXT:
                    changes = sheet.rich_text_runlist_map.get((row, column), [])
                    runs = itertools.pairwise([(0, font), *changes, (None, font)])
                    overlay.add(
                        _run(cell.value[start:end], book.font_list[n])
                        for (start, n), (end, _) in runs
                    )
                elif book.font_list[font].struck_out:
                    struck.append(f"{sheet.name}!{xlrd.cellname(row, column)}")
    kept = notice(f"Numbers that are struck out were read as if they were not: {listing(struck)}.")
    has_comments = any(sheet.cell_note_map for sheet in book.sheets())
    caveats = [kept] * bool(struck) + [HIDDEN_CELLS] * has_hidden
    caveats += skipped_pictures(sum(holds_text(each, None) for each in _pictures(stream)))
    return overlay, caveats + [unread("Parts of the file were not read: comments.")] * has_comments


def _pictures(stream: bytes) -> Iterator[bytes]:
    parts, at, kind = [], 0, 0
    while at + 4 <= len(stream) and kind != _END:
        found, size = struct.unpack_from("<HH", stream, at)
        kind, at = kind if found == _CONTINUE else found, at + 4 + size
        parts += [stream[at - size : at]] * (kind == _DRAWINGS)
    for picture in map(bytes, inside(memoryview(b"".join(parts)), *_PICTURE)):
        start = _SIGNATURE.search(picture, 0, 200)
        yield picture[start.start() if start else 0 :]


def _run(text: str, font: Any) -> Run:
    look = {1: Look.RAISED, 2: Look.LOWERED}.get(font.escapement, Look.PLAIN)
    return Run(text, shown(text, font.name), Look.STRUCK if font.struck_out else look)
