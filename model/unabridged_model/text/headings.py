"""Headings and the numbers of clauses, whether they have lines of their own or not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_ANNEX = "(?i:schedule|annex|exhibit|appendix|attachment)"
_NUMBER = (
    r"(?P<number>(?i:section|article|clause|chapter|part|item|note)[^\S\n]+"
    r"(?:\d{1,3}[A-Z]?(?:\.\d{1,3}){0,4}|[IVXLC]{1,7})"
    rf"|(?P<annex>{_ANNEX})[^\S\n]+"
    r"(?:\d{1,3}(?:\.\d{1,3})?|[IVX]{1,5}|[A-Z](?:-\d)?)"
    r"|§[^\S\n]?\d{1,4}[a-z]?|\d{1,2}(?:\.\d{1,3}){0,4}|(?:[IVX]{1,5}|[A-Z])(?=\.\s))"
    r"(?P<stop>[.:)]?)(?=\s)[^\S\n]*+(?:[-–—][^\S\n]++)?"
)
_START = re.compile(
    r"(?:^|(?<=[\n\r\f]))[^\S\n\r\f]*+(?P<line>)(?=\S)|(?<=[.;:”\")])[^\S\n\r\f]++(?=[\dAS(])"
)
_NUMBERED = re.compile(rf"(?:#{{1,6}} )?(?:{_NUMBER}|(?P<item>\(\w{{1,4}}\)|[a-z][.)])[^\S\n]++)")
_REST = re.compile(r"[^\n\r\f]{0,121}")
_GAP = re.compile(r"\s*")
_RUN_IN = re.compile(r"(?:[.:]|\s[-–—])\s+(?=[A-Z“\"(\[\d]|$)|\s(?=\d{1,2}\.\d{1,2}\.?\s+[A-Z])")
_VERB = re.compile(
    r"(?i)\b(?:shall|will(?= \w)|must|may|is|are|was|were|has|have|means|agrees?|hereby|said)\b"
)
_OPEN_END = re.compile(
    r"(?i)(?:[,;]|\b(?:a|an|and|as|at|by|for|from|in|of|on|or|see|the|this|to|under|with))\Z"
)
_CLOSED = re.compile(r"(?:[.!?:;。][\"'”’)\]]*|; (?:and|or))\Z")
_NO_TITLE = re.compile(
    r"\t|\.{3}|_{3}|/s/|[$€£%@=]|\b(?:Street|Road|Avenue|Inc|Ltd|LLC|GmbH)\b|\b[12]\d{3}\Z"
)
_REFERENCE = re.compile(r"(?i)\b(?:art|cl|fig|no|para|sec|sch|rs|v)\.\Z")
_OPENS = re.compile(
    r"(?<![.:,])\s(?:\(a\)|a\.|(?:The|This|Each|Either|Neither|If|During|Except)(?=\s+\S*[a-z]))\s"
)
_MINOR = re.findall(
    r"\w+",
    "a after against an and as at before between by etc for from in into its not of on or the this "
    "to under upon with without",
)
_MAX_TITLE = 120  # code points


@dataclass(frozen=True)
class Heading:
    start: int
    end: int  # of its title. A number that has none is part of its clause, so this is `start`.
    number: str = ""
    title: str = ""
    is_item: bool = False  # such as "(b) Audits.", which opens no section

    @property
    def is_annex(self) -> bool:
        return bool(re.match(_ANNEX, self.number))


def headings(text: str) -> Iterator[Heading]:
    """In order. Not every number among them is a clause's."""
    end = 0  # of the last title
    for match in _START.finditer(text):
        start, is_line = match.end(), match["line"] is not None
        while start >= end and (found := _heading(text, start, is_line, end)):
            yield found
            if not found.title:
                break
            end = found.end
            start = _skip(text, end)
            if is_line := "\n" in text[end:start] or "\r" in text[end:start]:
                break
            if not text[start : start + 1].isdigit():
                break


def _heading(text: str, start: int, is_line: bool, last: int) -> Heading | None:
    behind = text[max(start - 160, last) : start]
    above = behind.rstrip()
    gap = behind[len(above) :]
    is_apart = not above or gap.count("\n") > 1 or "\f" in gap or bool(_CLOSED.search(above[-8:]))
    if not (numbered := _NUMBERED.match(text, start)):
        title = _own_line(text, start, is_numbered=False) if is_line and is_apart else None
        return Heading(start, title[1], "", title[0]) if title else None
    if not is_apart and _OPEN_END.search(above[-8:]):
        return None
    number, at = " ".join((numbered["number"] or "").split()), numbered.end()
    is_plain = number.isdecimal() and not numbered["stop"]  # so it may be any figure
    if not is_line and (is_plain or numbered["annex"] or _REFERENCE.search(above[-8:])):
        return None
    is_alone = text[at : at + 1] in "\r\n"
    at = _skip(text, at)
    if is_plain and text.count("\n", start, at) > 1:  # a paragraph of its own, as a page's is
        return None
    title = _own_line(text, at, is_numbered=True) or (None if is_plain else _run_in(text, at))
    if title and (is_apart or not is_plain):
        return Heading(start, title[1], number, title[0], bool(numbered["item"]))
    if not number or is_plain:
        return None
    if is_alone and number[0].isalpha() and " " in number:  # "Exhibit A", above its text
        return Heading(start, numbered.end("stop"), number)
    opens = text[at : at + 1].isupper() or text[at : at + 1] in '“"(['
    if opens and numbered["annex"]:
        return Heading(start, numbered.end("stop"), number)
    return Heading(start, start, number) if opens else None


def _own_line(text: str, start: int, *, is_numbered: bool) -> tuple[str, int] | None:
    """A title that fills the rest of its line, and its end."""
    line = next(_REST.finditer(text, start))[0]
    title, end = line.rstrip(), start + len(line.rstrip())
    if len(line) > _MAX_TITLE or not title:
        return None
    if marked := re.fullmatch(r"#{1,6} +(\S.*)", title):
        return " ".join(marked[1].split()), end
    following = _skip(text, end)
    below = next(_REST.finditer(text, following))[0]
    stands_out = title.isupper() and len(title) < 40 < len(below) and not _VERB.match(below)
    reads_on = below[:1].islower() and not (stands_out or _NUMBERED.match(below))
    if not below or reads_on or _RUN_IN.search(title):
        return None
    if is_numbered:
        is_set_off = text.count("\n", end, following) > 1 or len(title) < 40
        is_title = _is_title(title.rstrip(".:"), 8 * (is_set_off and title[-1] not in ".:"))
    else:
        is_text = len(below) > 60 or _CLOSED.search(below.rstrip()[-8:]) or _NUMBERED.match(below)
        is_set_off = text.count("\n", end, following) > 1 or len(title) < 40
        is_a_caption = title.isupper() and title.count(" ") > 1 and "\t" in text[end : end + 200]
        is_worded = re.fullmatch(r"[^\d:.!?\"“]*[^\W\d]\)?", title)
        is_title = bool((is_text or is_a_caption) and is_set_off and is_worded)
        is_title = is_title and len(title) > 2 and _is_title(title, 5)
    return (" ".join(title.rstrip(".:").split()), end) if is_title else None


def _run_in(text: str, start: int) -> tuple[str, int] | None:
    """A title that its clause follows on the same line, and its end."""
    line = next(_REST.finditer(text, start))[0]
    stop = _RUN_IN.search(line + " " * (len(line) <= _MAX_TITLE))
    if stop and _is_title(title := line[: stop.start()], 3 * (stop.end() <= len(line.rstrip()))):
        return " ".join(title.split()), start + len(line[: stop.end()].rstrip())
    opening = _OPENS.search(line)
    if opening and opening.start() > 3 and _is_title(title := line[: opening.start()].rstrip(), 0):
        return " ".join(title.split()), start + len(title)
    return None


def _is_title(title: str, most: int) -> bool:
    """Unless it is in title case, it can have `most` words."""
    words = title.split()
    if not (words and title[0].isupper()) or len(words) > 14:
        return False
    if _VERB.search(title) or _OPEN_END.search(title) or _NO_TITLE.search(title):
        return False
    return len(words) <= most or all(x in _MINOR for x in words if x[0].islower())


def _skip(text: str, start: int) -> int:
    return next(_GAP.finditer(text, start)).end()
