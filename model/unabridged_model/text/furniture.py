"""Page numbers and running lines, told from the text alone. What may be content is left alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

Span = tuple[int, int]

_MAX_LINE, _MAX_LINES = 200, 3  # code points in a running line, and lines at a page's edge
_PAGE = 300, 30_000  # code points on a page that has no form feeds, at least and at most
_MAX_FIRST_NUMBER = 10  # a count from higher up may be of years or sums

_LINE = re.compile(r"\S[^\n\r\f]*")
_STAMP = re.compile(r"Source:\s[^\n\f]{1,100}?,\s[\w/ .()-]{1,24},\s\d\d?/\d\d?/\d{4}|<PAGE>")
_LABELLED = re.compile(r"(?i)[-–—\[( ]*page\s+\d{1,4}(?:\s*(?:of|/)\s*\d{1,4})?[-–—\]) ]*")
_DASHED = re.compile(r"[-–—]\s?\d{1,3}\s?[-–—]")
_BARE = re.compile(r"(?:[A-Z]-)?(\d{1,4})(?:\s?(?:of|/)\s?\d{1,4})?")
_IN_A_LINE = re.compile(
    r"(?i)\bpage\s(\d{1,4})(?:\sof\s\d{1,4})?$"
    r"|(?:\s{3}|\|\s)(\d{1,4})(?:$|\s{3})"
)
_AT_A_BREAK = re.compile(r"(?<=\s)\d{1,3}(?=[^\S\n\f]*(?:\n?\f|\n{4}))")
_NOTICE = re.compile(
    r"(?i)\b(?:confidential|copyright|draft|printed|rights reserved|docusign|www)\b|©|^source:"
)
_STATEMENT = re.compile(r"\b(?:is|are|was|shall|will|must|may)\b.*\.\Z")
_BLANK_BEFORE = re.compile(r"(?:\n[^\S\n]*\n|\f)\s*\Z")
_BLANK_AFTER = re.compile(r"[^\S\n\f]*(?:\n[^\S\n]*\n|\n?\f|\s*\Z)")
_SOLID = re.compile(r"\S")


def furniture(text: str) -> list[Span]:
    """In order, each with the white space around it."""
    marks = merged(text, _page_marks(text))
    breaks = sorted([*marks, *(x.span() for x in re.finditer("\f", text))])
    return merged(text, [*marks, *_running_lines(text, breaks), *_repeated_lines(text)])


def merged(text: str, spans: Iterable[Span]) -> list[Span]:
    """Widened over white space, and joined where they then touch."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and end <= found[-1][1]:
            continue
        floor = found[-1][1] if found else 0
        while start > floor and text[start - 1].isspace():
            start -= 1
        solid = _SOLID.search(text, end)
        start = found.pop()[0] if found and start <= floor else start
        found.append((start, solid.start() if solid else len(text)))
    return found


def _lines(text: str, start: int, end: int) -> Iterator[tuple[Span, str]]:
    for match in _LINE.finditer(text, start, end):
        line = match[0].rstrip()
        yield (match.start(), match.start() + len(line)), line


def _page_marks(text: str) -> Iterator[Span]:
    """A filing's stamps, and page numbers. A bare number must be one of a count."""
    stamps = merged(text, (x.span() for x in _STAMP.finditer(text)))
    yield from stamps
    beside = {edge for span in stamps for edge in span}
    counts = defaultdict[str, list[tuple[int, Span]]](list)  # by what stands with the number
    page, counted = 1, 0
    for (start, end), line in _lines(text, 0, len(text)):
        if len(line) > _MAX_LINE:
            continue
        if _LABELLED.fullmatch(line) or _DASHED.fullmatch(line):
            yield start, end
        elif bare := _BARE.fullmatch(line):
            page, counted = page + text.count("\f", counted, start), start
            near = text[max(start - 8, 0) : start].rstrip(" \r\n") + "|"
            near += text[end : end + 8].lstrip(" \r\n")
            is_last = page > 1 and not _SOLID.search(text, end)
            is_its_own = ("\f|" in near or "|\f" in near or is_last) and int(bare[1]) == page
            if is_its_own or (int(bare[1]) < 1000 and (start in beside or end in beside)):
                yield start, end
            counts[""].append((int(bare[1]), (start, end)))
        elif "\t" not in line and (own := _IN_A_LINE.search(line)):
            rest = " ".join([*line[: own.start()].split(), "#", *line[own.end() :].split()])
            counts[rest].append((int(own[1] or own[2]), (start, end)))
    counts[""] += [(int(x[0]), x.span()) for x in _AT_A_BREAK.finditer(text)]
    for numbers in counts.values():
        yield from _counting(sorted(set(numbers), key=lambda each: each[1]))


def _counting(numbers: list[tuple[int, Span]]) -> Iterator[Span]:
    """Those that go up by one, a page apart, for three pages or more. A later page may be short."""
    runs: dict[int, list[Span]] = {}  # by the number that would come next
    for number, span in numbers:
        run = runs.get(number)
        if run and _PAGE[0] * (len(run) < 3) <= span[0] - run[-1][1] <= _PAGE[1]:
            runs[number + 1] = run = runs.pop(number)
            run.append(span)
            yield from run if len(run) == 3 else [span] * (len(run) > 3)
        elif number <= _MAX_FIRST_NUMBER:
            runs[number + 1] = [span]


def _running_lines(text: str, breaks: list[Span]) -> Iterator[Span]:
    """The lines at the head or the foot of a page that stay the same, but for its number."""
    borders = pairwise([(0, 0), *breaks, (len(text), len(text))]) if breaks else ()
    edges: list[tuple[int, list[tuple[Span, str]]]] = []
    for (_, start), (end, _) in borders:
        if lines := list(_lines(text, start, end)):
            number = len(edges) // 2
            edges += [(number, lines[: _MAX_LINES + 1]), (number, lines[: -_MAX_LINES - 2 : -1])]
    for side in (edges[::2], edges[1::2]):
        pages = defaultdict[str, set[int]](set)
        for number, lines in side:
            for key in (key for _, line in lines for key in _keys(line, number)):
                pages[key].add(number)
        least = max(min(len(side), 3), 2, len(side) // 20)
        for number, lines in side:
            repeats = [any(len(pages[x]) >= least for x in _keys(own, number)) for _, own in lines]
            if False in repeats:  # or else the page itself is repeated
                count = repeats.index(False)
                is_a_table = all("\t" in line for _, line in lines[max(count - 1, 0) : count + 1])
                yield from (span for span, _ in lines[:count] if not is_a_table)


def _keys(line: str, page: int) -> Iterator[str]:
    if len(line) > _MAX_LINE or (_STATEMENT.search(line) and not _NOTICE.search(line)):
        return
    line = " ".join(line.split())
    if not line.isdecimal():  # the same sum at the foot of each page is no page number
        yield line
    own = _BARE.fullmatch(line) or re.search(r"(?i)(?:\bpage|[|·•–—-]) (\d{1,4})\b", line)
    if own and (offset := int(own[1]) - page) <= _MAX_FIRST_NUMBER:
        yield f"{line[: own.start(1)]}\0{offset}\0{line[own.end(1) :]}"


def _repeated_lines(text: str) -> Iterator[Span]:
    """Where no page is marked: lines that stand alone, and are a notice or cut into a sentence."""
    places = defaultdict[str, list[Span]](list)
    for (start, end), line in _lines(text, 0, len(text)):
        is_apart = 12 <= len(line) <= _MAX_LINE and _BLANK_AFTER.match(text, end)
        if is_apart and (not start or _BLANK_BEFORE.search(text[max(start - 120, 0) : start])):
            places[" ".join(line.split())].append((start, end))
    for line, spans in places.items():
        if not spans[1:] or any(b[0] - a[1] < _PAGE[0] for a, b in pairwise(spans)):
            continue
        is_a_notice = spans[2:] and _NOTICE.search(line) and not re.search(r"\b(shall|is)\b", line)
        if is_a_notice or (line[0].isupper() and any(_cuts_in(text, *each) for each in spans)):
            yield from spans


def _cuts_in(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 120, 0) : start].rstrip(), text[end : end + 120].lstrip()
    is_open = before[-1:].islower() and text[end - 1] not in ".,;:"
    return is_open and bool(re.match(r"[a-z]{2,}\s", after))
