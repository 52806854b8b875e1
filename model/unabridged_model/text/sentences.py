"""Where sentences end."""

import re

# A stop after one of these, after a single letter or after a clause's number ends no sentence.
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d]|al|approx|arts?|ca|cf|co|corp|dr|eq|figs?|inc|ltd|messrs|mrs?|ms|nos?|pp|"
    r"para|prof|ref|sec|st|vol|vs)|(?:^|[\n\r\f])\s*\d+(?:\.\d+)*)\Z",
    re.IGNORECASE,
)
_END = re.compile(
    r"(?:[.!?…؟।]+[\"'”’»)\]]*(?=\s+(\S))|[。！？]+[”’」』）]*(?=\s*([^\s。！？”’」』）])))"
)
_ITEM = re.compile(r"(?:[a-z]|[ivx]{2,4})[.)]\s+[A-Z“\"]")  # "b. The buyer" starts a sentence


def sentence_ends(text: str) -> list[int]:
    """The end of each sentence that another follows."""
    return [
        match.end()
        for match in _END.finditer(text)
        if not ((match[1] or "").islower() and not _ITEM.match(text, match.start(1)))
        and not (
            match[0] == "."
            and _ABBREVIATION.search(text, max(match.start() - 24, 0), match.start())
        )
    ]


def whole_sentences(text: str, start: int, end: int) -> tuple[int, int]:
    """A span, widened to the sentences that it touches."""
    borders = [0, *sentence_ends(text), *(x.start() for x in re.finditer(r"\n\s*\n", text))]
    first = max(border for border in borders if border <= start)
    last = min((border for border in borders if border >= end), default=len(text))
    return last - len(text[first:last].lstrip()), last
