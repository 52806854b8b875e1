"""A CSV file: how to tell one from prose by its first lines, and its rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from unabridged.files.tables.cells import Cell, Row

_RECORDS = 3  # that must have as many fields as the first
# Unless it is quoted, the first field is one word, since prose must be known by its second.
_MAX_FIRST = 64  # characters
_HINT = re.compile(r"sep=([,;])(?:\r\n?|\n)")  # which Excel obeys
# Prose has a space after a comma, but for one in a number.
_OPENING = re.compile(
    rf'(?:"(?:[^"]|"")*+"|[^",;\s]{{0,{_MAX_FIRST}}}+)((?<!\d),|,(?!\d{{3}}\b)|;)(?! )'
)
_CUT_OPENING = re.compile(rf'(?:"(?:[^"]|"")*+"?|[^",;\s]{{0,{_MAX_FIRST}}})(?:[,;]\d{{0,3}})?')
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def is_csv(head: str, is_all: bool) -> bool | None:
    """None if that depends on text still to come."""
    if _HINT.match(head):
        return True
    if not is_all and _CUT_OPENING.fullmatch(head):
        return None
    if not (opening := _OPENING.match(head)):
        return False
    mark = opening[1]
    field = rf'(?:"(?:[^"]|"")*+"|(?!")[^{mark}\r\n]*+)'
    record = re.compile(rf"{field}(?:{mark}{field})*+([\r\n]++|\Z)")
    at, found = 0, list[list[str]]()
    while len(found) < _RECORDS and at < len(head):
        if not (match := record.match(head, at)) or not (match[1] or is_all):
            return False if is_all else None
        at = match.end()
        if match[0].isspace():
            continue
        found.append(_QUOTED.sub("x", match[0]).rstrip("\r\n").split(mark))
        if len(found[-1]) != len(found[0]) or any(x[:1] == " " or '"' in x for x in found[0]):
            return False
    if len(found) < _RECORDS and not is_all:
        return None
    return len(found) > 1 and any(any(fields[1:]) for fields in found)


@dataclass(frozen=True)
class Records:
    """They are parsed anew each time, so that only the text is in memory."""

    text: str

    def __iter__(self) -> Iterator[Row]:
        """Raises `csv.Error` at a quote that is out of place."""
        hint = _HINT.match(text := self.text.lstrip(" \t\r\n"))
        opening = hint or _OPENING.match(text)
        lines = io.StringIO(text[hint.end() :] if hint else text, newline="")
        for fields in csv.reader(lines, delimiter=opening[1] if opening else ",", strict=True):
            texts = (" ".join(field.split()) for field in fields)
            yield [Cell(text, n, n + 1) for n, text in enumerate(texts) if text]
