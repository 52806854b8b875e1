"""Text to paragraphs and numbered clauses. Where one ends depends on no text before it."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from itertools import chain

from unabridged_client.text.checks import is_blank
from unabridged_model.text.tokens import Mark

MAX_PARAGRAPH = 1_000_000  # code points; one is held in memory while it is read
_LOOKAHEAD = 48  # code points of the next line that bear on a break
_NARROWEST, _WIDEST = 36, 130  # bytes in a full line of hard-wrapped text

_SOLID = re.compile(r"\S")
_GAP = re.compile(r"[\n\r\f\v\x85\u2028\u2029]\s*")
_LINE_END = re.compile(r"\r\n|[\n\r\v\x85\u2028]")
_NUMBER = re.compile(
    r"(?:(?i:section|article|clause|schedule|annex|exhibit|art\.)\s+(?:\d+(?:\.\d+)*|[IVXLC]+\b)"
    r"|§\s*\d+\w?|\d{1,3}(?:\.\d{1,3})+|(?:\d{1,3}|[IVX]{1,5})[.)、](?!\d)"
    r"|第[\d一二三四五六七八九十百千零〇]+[条條章节節]|[一二三四五六七八九十]+、)[.:]?\s*"
)
# These also occur in running text, so they start a clause only after a line that closes one.
_ITEM = re.compile(
    r"[(（](?:\d{1,3}|[一二三四五六七八九十]+)[)）]|\d{1,3}[.)](?!\d)|\d{1,2}[ \t]+[A-Z]"
)
_CLOSES = re.compile(r"(?:[.;:。；：]|; (?:and|or))$")
_PAGE_NUMBER = re.compile(r"(?:[Pp]age |- ?)?\d{1,4}(?: of \d{1,4}| ?-)?\s*\f")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)\]」』]*$")
# A line that ends so runs on into the next: "as set out in", then "Section 3. The buyer".
_RUNS_ON = re.compile(
    r"(?:,|(?<!; )\b(?:and|or)|\b(?:at|by|from|in|of|on|see|than|the|this|to|under|with|within"
    r"|(?i:sections?|articles?|clauses?|paragraphs?)))$"
)

EndOf = Callable[[str, int, bool], int | None]  # such as `_end`


@dataclass(frozen=True)
class Paragraph:
    start: Mark  # its tokens are counted from here
    text: str  # without outer white space
    lead: str = ""  # of a passage: the white space before it

    @property
    def end(self) -> Mark:
        return self.start.after(self.text)

    @property
    def origin(self) -> Mark:
        """Where its lead starts."""
        start, lead = astuple(self.start), astuple(Mark().after(self.lead))
        return Mark(*map(operator.sub, start, lead))


def paragraphs(
    chunks: Iterable[str], start: Mark, *, is_complete: bool = True
) -> Iterator[Paragraph]:
    """The paragraphs that follow `start`. The open end of an incomplete text is held back."""
    return divide(chunks, replace(start, token=0), is_complete, _end)


def divide(
    chunks: Iterable[str], mark: Mark, is_complete: bool, end_of: EndOf, max_lead: int = 0
) -> Iterator[Paragraph]:
    """The stretches of text that follow `mark`, each with the last of the white space before it."""
    text, at, lead = "", 0, ""
    for chunk in chain(chunks, [None] if is_complete else []):
        text, at = text[at:] + (chunk or ""), 0
        while at < len(text):
            solid = _SOLID.search(text, at)
            gap = text[at : solid.start() if solid else None]
            mark, at = mark.after(gap), at + len(gap)
            lead = (lead + gap)[-max_lead:] if max_lead else ""
            if not solid or (end := end_of(text, at, chunk is None)) is None:
                break
            paragraph = Paragraph(mark, text[at:end].rstrip(), lead)
            if not is_blank(paragraph.text):
                yield paragraph
            mark, at, lead = paragraph.end, at + len(paragraph.text), ""


def starts_clause(paragraph: str) -> bool:
    return bool(_NUMBER.match(paragraph) or _ITEM.match(paragraph))


def _end(text: str, start: int, is_complete: bool) -> int | None:
    """Where the paragraph at `start` ends, or None if that depends on text still to come."""
    limit = min(start + MAX_PARAGRAPH, len(text))
    is_all = is_complete or limit == start + MAX_PARAGRAPH
    line_start, width, has_words, above_footer = start, 0, False, ""
    for gap in _GAP.finditer(text, start, limit):
        if gap.end() + _LOOKAHEAD > limit and not is_all:
            return None
        line = above_footer or text[line_start : gap.start()].rstrip()
        following = text[gap.end() : min(gap.end() + _LOOKAHEAD, limit)]
        # A bare number or rule belongs to what follows it.
        has_words = has_words or (any(map(str.isalpha, line)) and not _NUMBER.fullmatch(line))
        # A page's number stays with the text above it, and has no say in where that ends.
        above_footer = line if "\f" not in gap.group() and _PAGE_NUMBER.match(following) else ""
        if has_words and not above_footer and _is_break(line, gap.group(), following, width):
            return gap.start()
        line_start, width = gap.end(), len(line.encode())
    return limit if is_all else None


def _is_break(line: str, gap: str, following: str, width: int) -> bool:
    """Whether a paragraph ends with `line`. `width` is the size of the line before it."""
    ending = line[-_LOOKAHEAD:]
    ends_sentence = bool(_SENTENCE_END.search(ending))
    if _ITEM.match(following) and _CLOSES.search(ending):
        return True
    if number := _NUMBER.match(following):
        reads_on = following[number.end() :][:1].islower() or following[0].islower()
        if not (reads_on or _RUNS_ON.search(ending)):
            return True
    if "\f" in gap:  # a page can end in the middle of a sentence
        return ends_sentence or not (following[:1].islower() or _RUNS_ON.search(ending))
    if "\u2029" in gap or len(_LINE_END.findall(gap)) > 1:
        return True
    size = len(line.encode())
    is_wrapped = max(0.6 * width, _NARROWEST) <= size <= _WIDEST  # it ends here because it is full
    starts_sentence = following[:1].isalpha() and not following[0].islower()
    return ends_sentence and starts_sentence and not is_wrapped
