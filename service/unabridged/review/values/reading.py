"""The one value that a stretch of a text gives for a field."""

from dataclasses import replace

from unabridged.review.values.amounts import amounts, under_heading
from unabridged.review.values.dates import TO, dates
from unabridged.review.values.durations import durations
from unabridged.review.values.lists import items, parties
from unabridged.review.values.mention import Mention, after, before, doubted, pattern
from unabridged.review.values.relative import ENDS, STARTS
from unabridged_client.schema.fields import Field

FINDERS = {"date": dates, "amount": amounts, "duration": durations}

_BEYOND = 60  # characters


def value_in(field: Field, text: str, quote: tuple[int, int], start: int, end: int) -> Mention:
    """The one in the quote that overlaps `text[start:end]`, since an answer is often a part."""
    if field.type in ("amount", "duration"):
        quote = _uncut(text, *quote)
    origin, own = quote[0], text[slice(*quote)]
    start, end = start - origin, end - origin
    if field.type in (None, "text"):
        return Mention(start, end, " ".join(own[start:end].split()).strip(",;: ") or None)
    if field.type not in FINDERS:
        return (items if field.type == "list" else parties)(own, start, end)
    found = [x for x in FINDERS[field.type](own) if x.start < end and start < x.end]
    if not found:
        return Mention(0, 0, None)
    one, distinct = found[0], dict.fromkeys(str(x.value or x.doubt) for x in found)
    if len(distinct) > 1:
        known = "; ".join(dict.fromkeys(str(x.value) for x in found if x.value))
        doubt = f"The quote has {len(distinct)} {field.type}s: {known}."
        first, last = one.value, found[-1].value
        is_a_period = pattern(TO).fullmatch(own[one.end : found[-1].start])
        is_a_period = is_a_period if isinstance(first, str) and isinstance(last, str) else None
        period = (str(first), str(last)) if is_a_period else None
        one = Mention(start, end, None, doubt if known else one.doubt, period)
    one = replace(one, start=origin + one.start, end=origin + one.end)
    return _asked_for(field, text, one) if one.period else under_heading(text, one)


def _uncut(text: str, start: int, end: int) -> tuple[int, int]:
    """A sentence seems to end inside "4. 5%", so the words beyond such an end count too."""
    if before(r"\d ?\. ?", text, start) and after(r" ?\d", text, start):
        start = max(start - _BEYOND, 0)
    if before(r"\d ?\.", text, end) and after(r" \d", text, end):
        end += _BEYOND
    return start, end


def _asked_for(field: Field, text: str, found: Mention) -> Mention:
    """A period's first or last day, if the question asks for one of them."""
    days = zip(found.period or (), (STARTS, ENDS), strict=True)
    match [day for day, words in days if pattern(words).search(field.question or "")]:
        case [str(day)]:
            return Mention(found.start, found.end, day)
        case [None] if found.value:
            return doubted(text, found.start, found.end, "is when it ends")
    return found
