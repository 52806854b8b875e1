"""Running headers, footers and page numbers, which would cut sentences that cross a page."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from unabridged.files.layout.lines import page_text, with_tables
from unabridged.files.layout.rows import TextRow
from unabridged.files.pdf.drawings import Drawings

_MAX_ROWS = 3
_MARGIN = 0.15  # of a page's height
_GAP = 1.6  # ems between a margin's rows and the body
_MAX_FIRST_NUMBER = 10  # a count from higher up may be of years, invoices or sums
_PAGE_WORD = re.compile(
    r"\b(?:page|pg|p|seite|página|pagina|pág|side|sida)\.? ?(?![a-z])|第 ?", re.IGNORECASE
)
_PAGE_NUMBER = re.compile(
    rf"(?:^|\t|[|·•–—-] |{_PAGE_WORD.pattern})[-–—(\[]? ?"
    r"(\d{1,5})(?= ?[-–—)\]]?(?:$|\t)| ?[|·•/页頁]| (?:of|von|de|sur|di|van|af|av) \d)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?:。][\"'”’)]?$")


@dataclass(slots=True, eq=False)
class Line:
    text: str
    height: float  # of its baseline, above the foot of the page
    size: float
    is_marginal: bool = False


def lines_of(rows: list[TextRow], drawings: Drawings, bottom: float, top: float) -> list[Line]:
    """Spell a page's rows and tables, and mark the rows that stand apart at its head or foot."""
    marginal = set(_marginal(rows, drawings.angle, bottom, top))
    lines = []
    for item in with_tables(rows, drawings.angle, drawings.across, drawings.down, marginal):
        if isinstance(item, str):
            lines.append(Line(item, 0, 0))
        elif text := item.spell():
            lines.append(Line(text, item.base - bottom, item.size, item in marginal))
    return lines


def _marginal(rows: list[TextRow], angle: int, bottom: float, top: float) -> Iterator[TextRow]:
    upright = [row for row in rows if row.words[0].angle == angle and not row.words[0].is_added]
    usual = statistics.median([row.size for row in upright] or [0])
    for edge in (bottom, top):
        inward = sorted(upright, key=lambda row: abs(row.base - edge))
        for n, (row, following) in enumerate(itertools.pairwise(inward[: _MAX_ROWS + 1])):
            is_near = abs(row.base - edge) < _MARGIN * (top - bottom)
            if not (is_near or _is_number(row.text)) or row.size > 1.25 * usual:
                break
            if abs(following.base - row.base) > _GAP * min(row.size, following.size):
                yield from inward[: n + 1]


def without_margins(pages: list[list[Line]]) -> tuple[list[str], list[int]]:
    """Each page's text, and the pages that lost a number which may not be theirs.

    A header's words are kept once, at the top of a page that starts afresh.
    """
    places: defaultdict[str, list[tuple[int, Line]]] = defaultdict(list)
    for number, page in enumerate(pages):
        for line in page:
            for key in _keys(line.text, number) if line.is_marginal else ():
                places[key].append((number, line))
    running: dict[Line, str] = {}
    doubted: set[int] = set()
    for key, found in places.items():
        height = statistics.median_low(line.height for _, line in found)
        level = [
            (number, line)
            for number, line in found
            if abs(line.height - height) < line.size or ("\0" in key and _is_number(line.text))
        ]
        count = len({number for number, _ in level})
        if count >= 3 or (count == 2 and (len(pages) <= 3 or "\0" in key)):
            running |= {line: key for _, line in level}
            if "\0" in key and int(key.rpartition("\0")[2]) > _MAX_FIRST_NUMBER:
                doubted |= {n + 1 for n, line in level if not _PAGE_WORD.search(line.text)}

    texts: list[str] = []
    kept: set[str] = set()
    for page in pages:
        body = [line.text for line in page if line not in running]
        head = []
        if not texts or not body or _SENTENCE_END.search(texts[-1]):
            for line in page:
                key = running.get(line, "")
                if (
                    key
                    and key not in kept
                    and re.search(r"[^\W_]", _PAGE_NUMBER.sub("", line.text))
                ):
                    kept.add(key)
                    head.append(line.text)
        texts.append(page_text(head + body or [""]))
    return texts, sorted(doubted)


def _is_number(text: str) -> bool:
    """A filing's pages differ in length, so their numbers stand at any height."""
    return text.strip("-–— ").isdecimal()


def _keys(text: str, page: int) -> Iterator[str]:
    """What stays the same from page to page: all of it, or all but a number that counts them."""
    if not _is_number(text):  # the same sum at the foot of each page is no page number
        yield text
    for number in _PAGE_NUMBER.finditer(text):
        rest = f"{text[: number.start(1)]}{text[number.end(1) :]}"
        yield f"{rest.strip()}\0{int(number[1]) - page}"
