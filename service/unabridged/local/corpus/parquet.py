"""Results as Parquet. The columns follow from the reply's type, so every run has the same."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, BinaryIO, Literal, TypeVar, Union, get_args, get_origin

import pyarrow as pa
from pyarrow import parquet
from pydantic import BaseModel

from unabridged_client.schema.common import Reply

T = TypeVar("T")

_KEY = b"unabridged"
_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_BATCH_BYTES = 2**17  # of JSON, which as Python's objects take ten times that
_GROUP_BYTES = 2**20  # of a row group, in Arrow's form


def schema_of(reply: type[Reply], has_whole_ids: bool) -> pa.Schema:
    own = [each for each in _struct([reply]) if each.name != "document"]
    id = "id", pa.int64() if has_whole_ids else pa.string()
    origin = ("file", pa.string()), ("row", pa.int64()), ("stamp", pa.string())
    return pa.schema([id, ("error", pa.string()), *own, *origin])


def write(file: BinaryIO, lines: Iterable[bytes], schema: pa.Schema, header: object) -> None:
    with parquet.ParquetWriter(file, schema.with_metadata({_KEY: json.dumps(header)})) as writer:
        batches = (_batch(group, schema) for group in _groups(lines, len, _BATCH_BYTES))
        for group in _groups(batches, lambda batch: batch.nbytes, _GROUP_BYTES):
            writer.write_table(pa.Table.from_batches(group))


def _batch(lines: list[bytes], schema: pa.Schema) -> pa.RecordBatch:
    rows, is_text = [json.loads(line) for line in lines], schema.field("id").type == pa.string()
    for row in rows:
        id = row.get("id", row["file"])
        row["id"] = str(id) if is_text and id is not None else id
        for name in ("id", "error", "file"):
            if isinstance(row.get(name), str):
                row[name] = storable(row[name])
    return pa.RecordBatch.from_pylist(rows, schema)


def read(file: BinaryIO, header: dict[str, Any]) -> Iterator[bytes] | None:
    """Each row as a line. None, with the file at its start, unless it has this header."""
    metadata: dict[bytes, bytes] = {}
    with contextlib.suppress(pa.ArrowException):
        table = parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        metadata = table.schema_arrow.metadata or {}
    if metadata.get(_KEY) != json.dumps(header).encode():
        file.seek(0)
        return None
    batches = table.iter_batches(64, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="strict"))
    return (json.dumps(header | row).encode() + b"\n" for row in rows)


def storable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def _groups(items: Iterable[T], size_of: Callable[[T], int], most: int) -> Iterator[list[T]]:
    group, size = [], 0
    for item in items:
        group.append(item)
        if (size := size + size_of(item)) >= most:
            yield group
            group, size = [], 0
    if group:
        yield group


def _type(annotation: Any) -> pa.DataType:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type(inner[0])
    if origin is Literal:
        return _type(type(inner[0]))
    if origin is list:
        return pa.list_(_type(inner[0]))
    if origin is dict:
        return pa.map_(_type(inner[0]), _type(inner[1]))
    if origin in (Union, UnionType):
        kinds = [each for each in inner if each is not NoneType]
        return _struct(kinds) if kinds[1:] else _type(kinds[0])
    return _SCALARS[annotation] if annotation in _SCALARS else _struct([annotation])


def _struct(kinds: Sequence[type[BaseModel]]) -> pa.StructType:
    fields = {name: own.annotation for kind in kinds for name, own in kind.model_fields.items()}
    return pa.struct({name: _type(annotation) for name, annotation in fields.items()})
