"""The nested records in which PowerPoint 97-2003 keeps everything, and Excel its pictures."""

import struct
from collections.abc import Iterator

HEADER = 8  # bytes


def records(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each one's kind, and its bytes with their header."""
    at = 0
    while at + HEADER <= len(data):
        _, kind, size = struct.unpack_from("<HHI", data, at)
        yield kind, data[at : (at := at + HEADER + size)]


def inside(data: memoryview, kind: int, *path: int) -> Iterator[memoryview]:
    """The bodies of the records at the end of a path of kinds."""
    for found, record in records(data):
        if found == kind:
            yield from inside(record[HEADER:], *path) if path else [record[HEADER:]]


def record(kind: int, body: bytes, *, is_container: bool = False) -> bytes:
    return struct.pack("<HHI", 0xF * is_container, kind, len(body)) + body
