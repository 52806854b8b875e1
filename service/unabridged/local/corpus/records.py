"""The records of JSON Lines, CSV and Parquet, one at a time. A bad one spoils no other."""

import csv
import io
import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

from unabridged_client.errors import InputError
from unabridged_client.text.charsets import (
    SAMPLE,
    guess_encoding,
    labelled_encoding,
    marked_encoding,
)

Record = dict[str, Any] | str  # its values by column, or what is wrong with it

_HEAD = 50  # lines in which the columns must show
_SEPARATORS = ",;\t|"
_PARQUET_ROWS = 64  # decoded at once; each may be a book

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Table:
    columns: list[str]
    records: Iterator[Record]


def column_named(wanted: str, columns: Sequence[str]) -> str | None:
    """An exact match, or else one that differs only in case and spaces."""
    alike = (each for each in columns if each.strip().casefold() == wanted.strip().casefold())
    return wanted if wanted in columns else next(alike, None)


def parquet_table(file: BinaryIO, wanted: Sequence[str]) -> Table:
    from pyarrow import ArrowException, parquet

    def records() -> Iterator[Record]:
        found = list({column: None for x in wanted if (column := column_named(x, names))})
        try:
            for batch in table.iter_batches(_PARQUET_ROWS, columns=found, use_threads=False):
                try:
                    yield from batch.to_pylist()
                except UnicodeDecodeError:
                    yield from (_parquet_record(batch.slice(n, 1)) for n in range(len(batch)))
        except ArrowException as error:
            raise InputError(f"The rest of the Parquet file cannot be read: {error}") from None

    try:
        table = parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    except ArrowException as error:
        raise InputError(f"This is not a whole Parquet file: {error}") from None
    return Table(names := table.schema_arrow.names, records())


def _parquet_record(row: Any) -> Record:
    try:
        return dict(row.to_pylist()[0])
    except UnicodeDecodeError:
        return "The row is not UTF-8 text."


def lines_of(file: BinaryIO, charset: str | None) -> Iterator[str]:
    """With their ends. A byte that fits no character becomes a surrogate, and fails its row."""
    head = file.read(16 * SAMPLE)
    encoding = marked_encoding(head)[0] or labelled_encoding(charset or "")
    if not encoding and (rest := head.lstrip(bytes(range(128)))):
        guess = guess_encoding(head[: -len(rest)], rest, is_complete=True)
        # One damaged row must not change how all the others are read.
        as_utf8 = rest.decode(errors="replace")
        is_utf8 = sum(char > "\x7f" for char in as_utf8) > 2 * as_utf8.count("\ufffd")
        encoding = guess.encoding if guess and not is_utf8 else None
    file.seek(0)
    errors = "surrogatepass" if "utf-16" in (encoding or "") else "surrogateescape"
    for line in io.TextIOWrapper(file, encoding or "utf-8", errors, newline=""):
        yield line.lstrip("\ufeff").rstrip("\x1a\x00")  # DOS tools end a file with Ctrl-Z


def json_table(lines: Iterator[str]) -> Table:
    filled = (line for line in lines if line.strip())
    head = list(islice(filled, _HEAD))
    records: Iterator[Record] = map(_json_record, chain(head, filled))
    if head and not isinstance(_json_record(head[0]), dict):
        records = _one_array(head, filled) or records
    first = list(islice(records, _HEAD))
    columns = {name: None for each in first if isinstance(each, dict) for name in each}
    return Table(list(columns), chain(first, records))


def _one_array(head: list[str], rest: Iterator[str]) -> Iterator[Record] | None:
    """A list of records in brackets, which has to be read whole."""
    first = head[0].strip()
    if not (first == "[" or first.replace(" ", "").startswith("[{")):
        return None
    try:
        values = json.loads("".join(chain(head, rest)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The list of records is not valid JSON: {error}.") from None
    return map(_object, values)


def _json_record(line: str) -> Record:
    try:
        return _object(json.loads(line.strip().strip("\x1e,"), strict=False))
    except (ValueError, RecursionError) as error:
        return f"The line is not valid JSON: {getattr(error, 'msg', error)}."


def _object(value: object) -> Record:
    return value if isinstance(value, dict) else "The row is not a JSON object in braces."


def csv_table(lines: Iterator[str], text_column: str) -> Table:
    """The header may follow a title, but not a row that is as wide as itself."""
    head, widest = list(islice(lines, _HEAD)), dict.fromkeys(_SEPARATORS, 0)
    first: list[str] = []
    for number, line in enumerate(head):
        for separator in _SEPARATORS:
            cells = _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if column_named(text_column, cells) and widest[separator] < max(len(cells), 2):
                rest, is_spaced = chain(head[number + 1 :], lines), f"{separator} " in line
                return Table(cells, _csv_records(rest, cells, separator, is_spaced))
            widest[separator] = max(widest[separator], len(cells))
            first = max(first, cells, key=len) if number == 0 else first
    return Table(first, iter(()))


def _csv_records(
    lines: Iterator[str], header: list[str], separator: str, is_spaced: bool
) -> Iterator[Record]:
    again, taken = deque[str](), list[str]()

    def take() -> str | None:
        if (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
        return line

    while True:
        taken.clear()
        rows = csv.reader(
            iter(take, None), delimiter=separator, skipinitialspace=is_spaced, strict=True
        )
        try:
            if (cells := next(rows, None)) is None:
                return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))  # the rows that an open quotation mark took in
            if separator != "\t":
                yield "A quoted cell is not closed. Inside one, write each quotation mark twice."
                continue
            cells = taken[0].rstrip("\r\n").split("\t")  # in TSV it is often just a character
        if len(filled := _trimmed(cells)) > len(header):
            yield (
                f"There are {len(filled)} cells under a header of {len(header)}. Put quotation "
                f"marks round a cell that holds {separator!r}."
            )
        elif (filled or cells == [""]) and filled != header:  # joined files repeat their header
            yield dict(reversed(list(zip(header, cells, strict=False))))  # of twins, the first


def _trimmed(cells: list[str]) -> list[str]:
    trimmed = [cell.strip() for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed
