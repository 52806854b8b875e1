"""A word and its place on a page. PDFium and OCR both give these, and the layout takes them."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

Box = tuple[float, float, float, float]  # left, bottom, right, top

WRAP = "\ufdd8"  # a line end after a hyphen, inside a table's cell
BLANK = re.compile(r"_{2,}|\.{4,}|…{2,}")  # a line to write on
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufefc]")

_WORD = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af]{1,2}|[^\W\d_]+")


@dataclass(slots=True, eq=False)
class Word:
    """Or a part of one with its own size or baseline. The page is turned to make it upright."""

    text: str
    left: float
    right: float
    base: float  # the height of its baseline
    size: float
    angle: int = 0  # degrees, counter-clockwise
    before: str = " "  # what the file puts between it and the previous word
    span: range = range(0)  # its characters, as PDFium counts them
    is_added: bool = False  # filled in or typed on to the page


class Rule(NamedTuple):
    """A straight line, across or down the upright page."""

    at: float
    start: float
    end: float


def turned(x: float, y: float, angle: int) -> tuple[float, float]:
    """A point on the page, as seen by a reader of text that runs at an angle."""
    if not angle:
        return x, y
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, y * cos - x * sin


def upright(box: Box, angle: int) -> Box:
    (x0, y0), (x1, y1) = turned(*box[:2], angle), turned(*box[2:], angle)
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def count_words(text: str) -> int:
    """Not numbers. In scripts without spaces, two characters count as a word."""
    return len(_WORD.findall(text))
