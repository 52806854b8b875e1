"""The character formatting of a Word 97-2003 file. The offsets are those of [MS-DOC]."""

import bisect
import io
import itertools
import re
import struct
from collections.abc import Iterator

from olefile import OleFileIO

from unabridged.files.caveats import Caveat, unread
from unabridged.files.office.overlay import Overlay, Run
from unabridged.files.symbols import TICKED, UNTICKED, shown
from unabridged.files.typography import Look

_DELETED, _HIDDEN, _STRUCK, _DOUBLY_STRUCK = 0x0800, 0x083C, 0x0837, 0x2A53
_SCRIPT, _FONT, _SYMBOL, _STYLE = 0x2A48, 0x4A4F, 0x6A09, 0x4A30
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a property's top three bits; 0 if it says itself
_STYLES, _FORMATS, _FONTS, _PIECES = 0xA2, 0xFA, 0x112, 0x1A2  # where the header points to them
_FIELD_DATA, _AS_DEFAULT = 0x6A03, 25

_Properties = dict[int, bytes]


def doc_overlay(file: OleFileIO) -> tuple[Overlay, list[Caveat]]:
    """The looks of its text, and caveats."""
    main = file.openstream("WordDocument").read()
    table = file.openstream("1Table" if main[0x0B] & 2 else "0Table").read()

    objects = file.openstream("Data").read() if file.exists("Data") else b""

    def block(at: int) -> bytes:
        start, size = struct.unpack_from("<II", main, at)
        return bytes(table[start : start + size])

    fonts, styles = _fonts(block(_FONTS)), _styles(block(_STYLES))
    formats = sorted(_formats(main, block(_FORMATS)), key=lambda each: each[0])
    ends = [end for end, _ in formats]
    # The body, footnotes, headers, macros, comments, endnotes and text boxes follow each other.
    borders = list(itertools.accumulate(struct.unpack_from("<7I", main, 0x4C)))
    stories: list[list[Run]] = [[] for _ in range(8)]
    position = 0
    for start, end, width in _pieces(block(_PIECES)):
        while start < min(end, len(main)):
            index, story = bisect.bisect(ends, start), bisect.bisect(borders, position)
            stop, own = formats[index] if index < len(formats) else (end, {})
            room = borders[story] - position if story < len(borders) else end
            count = max(min((min(stop, end) - start) // width, room), 1)
            text = main[start : start + count * width].decode(
                "utf-16-le" if width == 2 else "cp1252", "replace"
            )
            run = _run(text.replace("\x1e", "-"), styles.get(_number(own, _STYLE), {}) | own, fonts)
            if text == "\x01" and (at := _number(own, _FIELD_DATA)) is not None:
                run = Run("", _form_value(objects[at : at + 8192]), run.look)
            stories[story].append(run)
            start, position = start + count * width, position + count

    overlay = Overlay()
    for story in (0, 1, 5, 6, 4, 2):
        overlay.add(_without_instructions(stories[story]), is_extra=story in (6, 4, 2))
    has_objects = re.search(r"\x13\s*(EMBED|EQ)\b", "".join(run.stored for run in stories[0]))
    return overlay, [
        unread("Parts of the DOC were not read: embedded objects or equations.")
    ] * bool(has_objects)


def _form_value(data: bytes) -> str:
    """What a tick box or a drop-down list shows."""
    if data[68:72] != b"\xff" * 4 or data[72] & 3 not in (1, 2):
        return ""
    stream = io.BytesIO(data[78:])

    def number() -> int:
        return int.from_bytes(stream.read(2), "little")

    def string() -> str:
        return stream.read(2 * number()).decode("utf-16-le", "replace")

    string(), number()  # its name
    default, result = number(), data[72] >> 2 & 0x1F
    chosen = default if result == _AS_DEFAULT else result
    if data[72] & 3 == 1:
        return TICKED if chosen else UNTICKED
    for _ in range(5):  # its format, help texts and macros
        string(), number()
    _, count, _ = number(), number(), number()
    return "".join([string() for _ in range(count)][chosen : chosen + 1])


def _run(text: str, properties: _Properties, fonts: dict[int | None, str]) -> Run:
    def is_on(code: int) -> bool:
        return _number(properties, code) in (1, 0x81)

    look = {1: Look.RAISED, 2: Look.LOWERED}.get(_number(properties, _SCRIPT) or 0, Look.PLAIN)
    look = Look.STRUCK if is_on(_STRUCK) or is_on(_DOUBLY_STRUCK) else look
    look = Look.HIDDEN if is_on(_HIDDEN) or is_on(_DELETED) else look
    if len(properties.get(_SYMBOL, b"")) == 4:  # the text holds "(" in its place
        font, code = struct.unpack("<HH", properties[_SYMBOL])
        return Run(text, shown(chr(code), fonts.get(font)) * len(text), look)
    return Run(text, shown(text, fonts.get(_number(properties, _FONT))), look)


def _without_instructions(runs: list[Run]) -> Iterator[Run]:
    """A field is 0x13, its instruction, 0x14, its result and 0x15. Fields nest."""
    is_instruction: list[bool] = []
    for run in runs:
        if not run.stored:
            yield run
        for part in re.finditer("[\x13-\x15]|[^\x13-\x15]+", run.stored):
            if part[0] == "\x13":
                is_instruction.append(True)
            elif part[0] in ("\x14", "\x15"):
                is_instruction[-1:] = [False] * (part[0] == "\x14")
            elif not any(is_instruction):
                yield Run(part[0], run.shown[part.start() : part.end()], run.look)


def _pieces(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Where each piece of the text starts and ends in the file, and the bytes a character takes."""
    while data[0] == 1:
        data = data[3 + int.from_bytes(data[1:3], "little") :]
    count = (struct.unpack_from("<I", data, 1)[0] - 4) // 12
    positions = struct.unpack_from(f"<{count + 1}I", data, 5)
    for n, (first, last) in enumerate(itertools.pairwise(positions)):
        [place] = struct.unpack_from("<I", data, 5 + 4 * (count + 1) + 8 * n + 2)
        start, width = ((place & 0x3FFFFFFF) // 2, 1) if place & 0x40000000 else (place, 2)
        yield start, start + (last - first) * width, width


def _formats(main: bytes, index: bytes) -> Iterator[tuple[int, _Properties]]:
    """Where each run ends in the file, and its properties."""
    count = (len(index) - 4) // 8
    for number in struct.unpack_from(f"<{count}I", index, 4 * (count + 1)) if index else ():
        page = main[number * 512 : (number + 1) * 512]
        for n, end in enumerate(struct.unpack_from(f"<{page[511]}I", page, 4)):
            at = 2 * page[4 * (page[511] + 1) + n]
            yield end, _properties(page[at + 1 : at + 1 + page[at]]) if at else {}


def _properties(data: bytes) -> _Properties:
    properties = {}
    while len(data) > 2:
        code = int.from_bytes(data[:2], "little")
        size = _OPERAND_SIZES[code >> 13] or data[2] + 1
        properties[code], data = data[2 : 2 + size], data[2 + size :]
    return properties


def _number(properties: _Properties, code: int) -> int | None:
    return int.from_bytes(properties[code], "little") if code in properties else None


def _fonts(data: bytes) -> dict[int | None, str]:
    fonts: dict[int | None, str] = {}
    at = 4
    while at < len(data):
        name = data[at + 40 : at + 1 + data[at]].decode("utf-16-le", "replace")
        fonts[len(fonts)], at = name.partition("\0")[0], at + 1 + data[at]
    return fonts


def _styles(data: bytes) -> dict[int | None, _Properties]:
    """The character styles, by their number."""
    styles: dict[int | None, _Properties] = {}
    at, count, header = struct.unpack_from("<3H", data) if data else (0, 0, 0)
    for number in range(count):
        [size] = struct.unpack_from("<H", data, at + 2)
        style, at = data[at + 4 : at + 4 + size], at + 2 + size + size % 2
        if style and style[2] & 0xF == 2:
            start = header + 4 + 2 * struct.unpack_from("<H", style, header)[0]
            styles[number] = _properties(style[start + 2 :])
    return styles
