"""PDFium's characters to words. A call for each character is costly, so few are made."""

import ctypes
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from unabridged.files.layout.words import Box, Word, turned
from unabridged.files.pdf.bulk import address, call, outputs, results
from unabridged.files.symbols import shown, symbol_table

_SPACES = " \t\r\n\f\xa0\u2000-\u200a\u3000"
_WORD = re.compile(f"__+|(?:[^{_SPACES}_]|_(?!_))+")
_NUMBER = re.compile(r"\d\S*\d")
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
# Symbol has no Latin letters and few signs, so these can only be its raw codes.
_RAW_SYMBOL = re.compile("[A-Za-z£¥³´¸¹»\uf020-\uf0ff]")
_ACCENT_REACH = 6  # characters between an accent and its letter, as PDFium lists them
_MIN_SIZE = 1  # points
# What PDFium may give for a ligature that has no character: its code, or a hyphen for none.
_UNNAMED = re.compile(
    "[\0\x02\x0b\x0c\r\ufffe!#-&](?:(?=[a-z]{2})|(?<=[A-Za-z].)(?=[a-z]))"
    '|[\0\x02\x0b\x0c\ufffe](?<=[A-Za-z]{2}.)|"(?<=[a-z].)(?=[a-z])'
)
_MAX_TILT = 12  # degrees; a scan's hidden text is a little askew


class Characters:
    def __init__(self, page: pdfium.PdfPage) -> None:
        page.set_rotation(0)
        self._load(page)
        self.angle = self._main_angle()
        if self.angle:  # PDFium puts text in order as if it were upright
            self._text_page.close()
            page.set_rotation(self.angle)
            self._load(page)
        self._bounds = page.get_bbox()
        self._objects: dict[int, int | None] = {}  # which text object draws a character
        buffer = (ctypes.c_ushort * (2 * self._count + 1))()
        length = raw.FPDFText_GetText(self._text_page.raw, 0, self._count, buffer) - 1
        text = bytes(buffer)[: 2 * max(length, 0)].decode("utf-16-le", "surrogatepass")
        if not length == len(text) == self._count:  # it leaves out some control characters
            codes = results("FPDFText_GetUnicode", range(self._count), self._handle)
            text = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
        text = _UNNAMED.sub(
            lambda char: "\ufffd" if self._is_unnamed(char.start()) else char[0], text
        )
        self._text = text.replace("\x02", "-").replace("\ufffe", "-")  # hyphens at a line's end
        self.chars = list(self._text)
        self.unseen: list[str] = []  # what was left out because a person does not see it

    def owners(self) -> Iterator[tuple[int, int | None]]:
        """Each character but white space, with the text object that draws it."""
        indexes = [n for word in _WORD.finditer(self._text) for n in range(*word.span())]
        self._find_objects(indexes)
        return ((index, self._objects[index]) for index in indexes)

    def boxes(self, indexes: Sequence[int], *, is_loose: bool = False) -> list[Box]:
        """Round their ink, or else as tall as their font and as wide as their advance."""
        if is_loose:
            left, top, right, bottom = outputs(
                "FPDFText_GetLooseCharBox", indexes, self._handle, "f", 4
            )
        else:
            left, right, bottom, top = outputs(
                "FPDFText_GetCharBox", indexes, self._handle, "d", 4, 4
            )
        return list(zip(left, bottom, right, top, strict=True))

    def leave_out(self, indexes: Sequence[int]) -> None:
        """Before `words`."""
        for index in indexes:
            self.unseen.append(self.chars[index])
            self.chars[index] = "\n"
        self._text = "".join(self.chars)

    def words(self) -> list[Word]:
        """Those on the page that are large enough to read, in the order of their drawing."""
        text, objects = self._joined_accents(), self._objects
        spans = [match.span() for match in _WORD.finditer(text)]
        self._find_objects(
            [*(start for start, _ in spans), *(end - 1 for start, end in spans if end - start > 1)]
        )
        mixed = [(start, end) for start, end in spans if objects[start] != objects[end - 1]]
        self._find_objects([n for start, end in mixed for n in range(start + 1, end - 1)])
        starts: list[int] = []
        ends: list[int] = []
        for start, end in spans:
            starts.append(start)
            if objects[start] != objects[end - 1]:
                cuts = [n for n in range(start + 1, end) if objects[n] != objects[n - 1]]
                starts += cuts
                ends += cuts
            ends.append(end)
        words = self._words(starts, ends, text)
        if numbers := {word for word in words if _NUMBER.search(word.text)}:
            return [part for w in words for part in (self._numbers(w) if w in numbers else (w,))]
        return words

    def text_of(self, span: range) -> str:
        return "".join(self.chars[span.start : span.stop]).replace("\0", "")

    def extents(self, indexes: Sequence[int], angle: int) -> list[tuple[float, float]]:
        """Where characters start and end, along their line."""
        boxes = outputs("FPDFText_GetLooseCharBox", indexes, self._handle, "f", 4)
        if not angle:
            return list(zip(boxes[0], boxes[2], strict=True))
        return [_along(box, angle) for box in zip(*boxes, strict=True)]

    def split(self, word: Word, cuts: list[int], separator: str) -> list[Word]:
        parts: list[Word] = []
        for start, end in itertools.pairwise([word.span.start, *cuts, word.span.stop]):
            (left, _), (_, right) = self.extents((start, end - 1), word.angle)
            before, span = separator if parts else word.before, range(start, end)
            parts.append(
                replace(
                    word, text=self.text_of(span), left=left, right=right, before=before, span=span
                )
            )
        return parts

    def _load(self, page: pdfium.PdfPage) -> None:
        self._text_page = page.get_textpage()
        self._handle, self._count = address(self._text_page.raw), self._text_page.count_chars()

    def _is_unnamed(self, index: int) -> bool:
        if call("FPDFText_IsHyphen", self._handle, index) == 1:
            return False
        has_no_map = call("FPDFText_HasUnicodeMapError", self._handle, index) == 1
        return has_no_map or call("FPDFText_GetUnicode", self._handle, index) in (0, 2)

    def _find_objects(self, indexes: list[int]) -> None:
        found = results("FPDFText_GetTextObject", indexes, self._handle)
        self._objects.update(zip(indexes, found, strict=True))

    def _words(self, starts: list[int], ends: list[int], text: str) -> list[Word]:
        """Pieces of one word that touch, on one baseline, are joined again."""
        objects, (x0, y0, x1, y1) = self._objects, self._bounds
        settings = self._settings(starts)
        firsts = zip(
            *outputs("FPDFText_GetLooseCharBox", starts, self._handle, "f", 4), strict=True
        )
        longer = [end - 1 for start, end in zip(starts, ends, strict=True) if end - start > 1]
        lasts = zip(*outputs("FPDFText_GetLooseCharBox", longer, self._handle, "f", 4), strict=True)
        words: list[Word] = []
        word, done = Word("", 0, 0, 0, 0, span=range(-1)), 0
        for start, end, first in zip(starts, ends, firsts, strict=True):
            last = next(lasts) if end - start > 1 else first
            left, top, right, bottom = first[0], first[1], last[2], first[3]
            angle, base, size, font = settings[objects[start]]
            if (first[2] < x0 or left > x1 or top < y0 or bottom > y1) and (
                right < x0 or last[0] > x1 or last[1] < y0 or last[3] > y1
            ):
                self.unseen.append(text[start:end])
                continue
            if angle or right < first[2]:
                along = (*_along(first, angle), *_along(last, angle))
                left, right = min(along), max(along)
            if font:
                self.chars[start:end] = [_as_shown(char, font) for char in self.chars[start:end]]
            if (
                start == word.span.stop
                and base == word.base
                and size == word.size
                and abs(left - word.right) < 0.05 * size
                and "_" not in text[start - 1 : start + 1]
            ):
                word.right, word.span = right, range(word.span.start, end)
            else:
                width = (right - left) / (end - start)
                if width > 1 and not 0.04 * size < width < 3 * size:
                    size = 2 * width  # bitmap fonts have sizes in units of their own
                if size < _MIN_SIZE and width < _MIN_SIZE:
                    self.unseen.append(text[start:end])
                    continue
                before = " " if done < start and text[done:start].strip("\r\n") else ""
                words.append(
                    word := Word("", left, right, base, size, angle, before, range(start, end))
                )
            done = end
        is_as_stored = "".join(self.chars) == text and "\0" not in text
        for word in words:
            span = word.span
            word.text = text[span.start : span.stop] if is_as_stored else self.text_of(span)
        return words

    def _settings(self, indexes: Sequence[int]) -> dict[int | None, tuple[int, float, float, str]]:
        """Each text object's angle, baseline and size, and its font if that is one of symbols."""
        samples = {self._objects[index]: index for index in indexes}
        indexes, fonts = list(samples.values()), results("FPDFTextObj_GetFont", samples)
        names = {font: _symbol_font(font) for font in set(fonts)}
        columns = (
            *outputs("FPDFText_GetMatrix", indexes, self._handle, "f", 6),
            results("FPDFText_GetFontSize", indexes, self._handle),
        )
        settings = {}
        for owner, font, a, b, c, d, x, y, size in zip(samples, fonts, *columns, strict=True):
            angle = 0
            if b or a * size <= 0:
                angle = _angle(a * size, b * size)
                y, d = turned(x, y, angle)[1], (a * d - b * c) / (math.hypot(a, b) or 1)
            settings[owner] = angle, y, abs(size * d) or 1, names[font]
        return settings

    def _numbers(self, word: Word) -> list[Word]:
        """Digits are evenly spaced, so even a slight gap is the border between two numbers."""
        extents = self.extents(word.span, word.angle)
        gaps = [after[0] - before[1] for before, after in itertools.pairwise(extents)]
        widest = max(min(gaps, default=0), 0) + 0.1 * word.size
        cuts = [
            index
            for index, gap in zip(word.span[1:], gaps, strict=True)
            if gap > widest and (self.chars[index - 1] + self.chars[index]).isdigit()
        ]
        return self.split(word, cuts, " ") if cuts else [word]

    def _main_angle(self) -> int:
        sample = range(0, self._count, self._count // 25 + 1)
        drawn = [n for n in sample if not call("FPDFText_IsGenerated", self._handle, n)]
        angles = Counter(
            map(_angle, *outputs("FPDFText_GetMatrix", drawn, self._handle, "f", 6)[:2])
        )
        return next((angle for angle, _ in angles.most_common() if angle % 90 == 0), 0)

    def _joined_accents(self) -> str:
        """TeX draws an accent, then steps back to draw its letter. Returns the text to split."""
        text, spaced = self._text, None
        for accent in _ACCENT.finditer(text):
            at = accent.start()
            near = range(max(at - _ACCENT_REACH, 0), min(at + _ACCENT_REACH, len(text)))
            letters = [n for n in near if text[n].isalpha() and text[n] not in _ACCENTS]
            self._find_objects([at, *letters])
            settings = self._settings([at, *letters])
            angle, base, size, _ = settings[self._objects[at]]
            own, *extents = self.extents([at, *letters], angle)
            for index, (left, right) in zip(letters, extents, strict=True):
                is_level = abs(settings[self._objects[index]][1] - base) < size / 2
                if is_level and left < sum(own) / 2 < right:
                    letter = self.chars[index].replace("ı", "i").replace("ȷ", "j")
                    self.chars[index] = unicodedata.normalize("NFC", letter + _ACCENTS[accent[0]])
                    self._remove(at, spaced := spaced or list(text))
                    break
        return "".join(spaced) if spaced else text

    def _remove(self, at: int, spaced: list[str]) -> None:
        """An accent, with the spaces that PDFium put around it. Gaps then tell words apart."""
        self.chars[at], spaced[at] = "", "\n"
        for step in (-1, 1):
            index = at + step
            while call("FPDFText_IsGenerated", self._handle, index) == 1:
                spaced[index] = "\n"
                index += step


def _angle(x: float, y: float) -> int:
    angle = round(math.degrees(math.atan2(y, x)))
    square = round(angle / 90) * 90
    return (square if abs(angle - square) <= _MAX_TILT else angle) % 360


def _along(box: Sequence[float], angle: int) -> tuple[float, float]:
    along = [turned(x, y, angle)[0] for x in box[::2] for y in box[1::2]]
    return min(along), max(along)


def _symbol_font(font: int | None) -> str:
    buffer = ctypes.create_string_buffer(256)
    call("FPDFFont_GetBaseFontName", font, ctypes.addressof(buffer), len(buffer))
    name = buffer.value.decode("latin-1")
    return name if symbol_table(name) else ""


def _as_shown(char: str, font: str) -> str:
    return char if "sym" in font.lower() and not _RAW_SYMBOL.match(char) else shown(char, font)
