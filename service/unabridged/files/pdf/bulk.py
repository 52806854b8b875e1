"""One PDFium function over many items. A loop in Python would cost several times as much."""

import ctypes
import functools
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

import pypdfium2.raw as raw


def address(handle: Any) -> int:
    return ctypes.cast(handle, ctypes.c_void_p).value or 0


@functools.cache
def _plain(name: str, is_checked: bool = True) -> Callable[..., Any]:
    """The function with addresses in place of typed pointers.

    Unchecked, it is twice as quick, and takes every integer for a C int.
    """
    function = getattr(raw, name)
    result, *arguments = (
        ctypes.c_void_p if hasattr(kind, "contents") else kind
        for kind in (function.restype, *function.argtypes)
    )
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result, *(arguments if is_checked else ())))


def call(name: str, *arguments: Any) -> Any:
    return _plain(name)(*arguments)


def results(name: str, items: Iterable[Any], owner: int | None = None) -> list[Any]:
    """What a function returns for each handle, or for each index into `owner`."""
    if owner is None:
        return list(map(_plain(name), items))
    return list(
        map(_plain(name, is_checked=False), repeat(ctypes.c_void_p.from_param(owner)), items)
    )


def outputs(
    name: str, items: Sequence[int], owner: int | None, kind: str, width: int, pointers: int = 1
) -> list[Sequence[float]]:
    """The `width` numbers that a function writes for each item, as columns."""
    table = array(kind, bytes(array(kind).itemsize * width * len(items)))
    start, size = table.buffer_info()[0], table.itemsize
    places = [
        range(start + n * size, start + len(table) * size, width * size) for n in range(pointers)
    ]
    first = [] if owner is None else [repeat(owner)]
    deque(map(_plain(name), *first, items, *places), 0)
    return [table[n::width] for n in range(width)]
