"""A contract's numbered sections, each labelled with the topic that its own heading names."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from unabridged_model.datasets.dataset import Annotation

TOPICS = {
    "Definitions": "definition",
    "Confidentiality": "confidential",
    "Indemnity": "indemni",
    "Termination": r"\bterm\b|termination",
    "Warranties": "warrant|representations",
    "Payment": "payment|compensation|fees|price|pricing|royalt",
}

_MIN_SECTIONS = 6
_MIN_MEDIAN = 300  # code points of a section; those in a table of contents have fewer
_ROMAN = [
    tens + ones
    for tens in ("", "X", "XX")
    for ones in ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
]
_HEADING = re.compile(
    r"^[ \t]*(?:(?:ARTICLE|Article|SECTION|Section)\s+(\d\d?|[IVX]+)[.:]?\s[\s\u2013\u2014-]*"
    r"|(\d\d?|[IVX]+)\.0?[^\S\n]+)"
    r"([A-Z][A-Za-z][A-Za-z ,;&/'-]{2,70}?)(?=[.:\n]| \d|  )",
    re.MULTILINE,
)


def sections(text: str) -> list[Annotation]:
    """The last section has no known end, so it is left out. So is a heading of two topics."""
    found = []
    for heading, following in pairwise(_outline(text)):
        topics = [name for name, words in TOPICS.items() if re.search(words, heading[3].lower())]
        end = len(text[: following.start()].rstrip())
        found += [Annotation(heading.start(3), end, *topics)] if len(topics) == 1 else []
    return found


def outlined(text: str) -> str:
    """The text up to and with its last heading, or none if it has no outline."""
    headings = _outline(text)
    return text[: headings[-1].end()] if headings else ""


def _outline(text: str) -> list[re.Match[str]]:
    """The longest run of headings that are numbered 1, 2, 3 and so on."""
    headings = list(_HEADING.finditer(text))
    runs = (list(_run(headings[n:])) for n, each in enumerate(headings) if _number(each) == 1)
    whole = (
        run
        for run in runs
        if len(run) >= _MIN_SECTIONS
        and median(b.start() - a.start() for a, b in pairwise(run)) >= _MIN_MEDIAN
    )
    return max(whole, key=len, default=[])


def _run(headings: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    due = 1
    for heading in headings:
        if _number(heading) == due:
            yield heading
            due += 1


def _number(heading: re.Match[str]) -> int:
    written = heading[1] or heading[2]
    return int(written) if written.isdigit() else _ROMAN.index(written) if written in _ROMAN else 0
