"""What a batch reads: each row of a file that has a text column, and any other file whole."""

import contextlib
import gzip
import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, BinaryIO, cast

from unabridged.local.corpus import records
from unabridged.local.corpus.inputs import Input, InputRow, Item, RowId
from unabridged.terminal import printable
from unabridged_client.errors import InputError
from unabridged_client.sources import opened
from unabridged_client.text.checks import check_text

log = logging.getLogger(__name__)

_PARQUET, _JSON_LINES, _CSV = (".parquet", ".pq"), (".jsonl", ".ndjson"), (".csv", ".tsv")
_TABLES = *_PARQUET, *_JSON_LINES, *_CSV, ".json"


def is_parquet(name: str) -> bool:
    return name.lower().endswith(_PARQUET)


@dataclass(frozen=True)
class Rows:
    text_column: str | None = None
    id_column: str | None = None
    charset: str | None = None
    _whole: set[str] = field(default_factory=set)  # the files that were found to have no rows

    def of(self, inputs: Sequence[Input]) -> Iterator[Item]:
        """A file that breaks off gives its rows so far, and then itself with the fault."""
        for item in inputs:
            suffix = PurePath(item.name.lower().removesuffix(".gz")).suffix
            if suffix not in _TABLES or item.name in self._whole or not item.stamp():
                yield item
                continue
            try:
                with contextlib.ExitStack() as stack:
                    file = stack.enter_context(opened(item.source()))
                    if item.name.lower().endswith(".gz"):
                        file = cast("BinaryIO", stack.enter_context(gzip.GzipFile(fileobj=file)))
                    is_empty = True
                    for each in self._items(item, file, suffix):
                        is_empty = False
                        yield each
                if is_empty and (suffix not in _PARQUET or len(inputs) == 1):  # a shard may be
                    raise InputError("The table has no rows.")
            except InputError as error:
                yield Input(item.name, str(error))
            except (OSError, EOFError, UnicodeError, zlib.error) as error:
                yield Input(item.name, f"Cannot read the file to its end: {error}.")

    def _items(self, item: Input, file: BinaryIO, suffix: str) -> Iterator[Item]:
        text, id = self.text_column or "text", self.id_column or "id"
        needs_rows = bool(self.text_column or self.id_column) or suffix in _PARQUET
        try:
            table = self._table(file, suffix, text, id)
        except InputError:
            if needs_rows or suffix in _JSON_LINES:
                raise
            table = records.Table([], iter(()))  # the readers of documents may know better
        columns = ", ".join(table.columns)[:300] or "none"
        if not (needs_rows or records.column_named(text, table.columns)):
            if table.columns and suffix != ".json":
                name, cure = printable(item.name), "To read its rows, give --text-column."
                log.warning("%s has no `text` column, so it is one document. %s", name, cure)
            self._whole.add(item.name)
            yield item
            return
        for option, own in [("text", text), ("id", self.id_column)]:
            if own and not records.column_named(own, table.columns):
                raise InputError(
                    f"There is no column {own!r}. Give --{option}-column one of these: {columns}."
                )
        has_ids = bool(records.column_named(id, table.columns))
        for number, record in enumerate(table.records, 1):
            key = None if isinstance(record, str) else _id(_value(record, id))
            key = number if key is None and not has_ids else key
            try:
                yield InputRow(item.name, number, key, _text(record, text))
            except InputError as error:
                yield InputRow(item.name, number, key, fault=str(error))

    def _table(self, file: BinaryIO, suffix: str, text: str, id: str) -> records.Table:
        if suffix in _PARQUET:
            return records.parquet_table(file, [text, id])
        lines = records.lines_of(file, self.charset)
        return records.csv_table(lines, text) if suffix in _CSV else records.json_table(lines)


def _value(record: dict[str, Any], column: str) -> Any:
    return record.get(records.column_named(column, list(record)) or column)


def _id(value: object) -> RowId:
    if value is None or type(value) is int:
        return value
    return value.hex() if isinstance(value, bytes) else str(value)


def _text(record: records.Record, column: str) -> str:
    if isinstance(record, str):
        raise InputError(record)
    value = _value(record, column)
    if isinstance(value, bytes):  # as old Parquet writers store strings
        value = value.decode(errors="surrogateescape")
    if value is None:
        raise InputError(f"The row has no `{column}`.")
    if not isinstance(value, str):
        raise InputError(f"`{column}` must be a string, and is {value!r:.40}.")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text has a broken character at offset {error.start}. If the file is not UTF-8, "
            "give --charset."
        ) from None
    check_text(value)
    return value
