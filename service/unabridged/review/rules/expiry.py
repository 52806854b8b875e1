"""The day on which a contract's first term ends."""

from collections.abc import Sequence
from datetime import date

from dateutil.relativedelta import relativedelta

from unabridged.review.rules.cues import cue, has
from unabridged.review.rules.opening import ITS_DATE, Opening
from unabridged.review.rules.periods import is_notice
from unabridged.review.rules.reading import Reading
from unabridged.review.values.dates import dates
from unabridged.review.values.durations import durations
from unabridged.review.values.mention import Mention, before
from unabridged.review.values.numbers import ORDINAL, ordinal
from unabridged_client.schema.reviews import Duration

_RENEWAL = r"\b(?:renew\w*|successive|additional|automatically (?:be )?extend\w*|may be extended)\b"
_ENDS = (
    r"\b(?:until|till|through|thru|to|end(?:s|ing)?|expir\w+|terminat\w+|conclud\w+)\b"
    r"(?:[\s,]+(?:on|at|and|including|as|of|the|midnight|close|business|automatically))*[\s,]*"
)
_EITHER = (
    r"\b(?:earlie|late|soone|longe)(?:r|st) (?:to occur )?of\b|whichever|first to occur"
    r"|(?:contract|calendar|fiscal) year|last day"
)
_EVENT = (
    r"\b(?:from|after|following|(?:commenc|begin|start)\w* (?:on|upon|with)"
    r"|anniversary of) (?:the )?"
    r"(?:date (?:on which|that|of (?!this|exec|sign))|first\b|launch|closing|receipt|delivery"
    r"|completion)"
)
_NAMED_DAY = r"\b(?!(?:the|such|agreement|expiration|expiry|termination)\b)(\w+) (?-i:Date)\b"
_MAX_YEARS = 200


def expiry(clause: str, opening: Opening) -> Reading:
    """The day that it states, or else its start plus its length."""
    first = cue(_RENEWAL).split(clause, maxsplit=1)[0]
    first = cue(r"\bretroactive(?:ly)? to\b").sub("as of", first)
    days = list(dates(first))
    ends = [each for each in days if before(_ENDS, first, each.start)]
    is_open = has(_EITHER, first)
    if ends:
        way = "open" if is_open or ends[1:] else "stated"
        return Reading(ends[0].value, way, ends[0].doubt)
    if has(r"\b(?:continue|remain)\w* (?:\w+ ){0,5}(?:indefinitely|in perpetuity)", first):
        return Reading(None, note="It seems to run without an end.")
    lengths = [x.value for x in durations(first) if not is_notice(first, x)]
    yearly = cue(rf"({ORDINAL})\)? (?:\(\w+\) )?anniversary").finditer(first)
    lengths += [Duration(count=ordinal(each[1]), unit="year") for each in yearly]
    if len(set(lengths)) != 1 or not isinstance(length := lengths[0], Duration):
        return Reading(None, note="The quote gives neither a last day nor one clear length.")
    start = _start(first, days, opening)
    if not (start and start.value and (end := _plus(str(start.value), length))):
        return Reading(None, note=f"It lasts {length}, but its last day cannot be counted.")
    note = f"It is {length} from {start.value}"
    if start.span:
        note += f', which is in: "{opening.words_round(*start.span)}"'
    way = "counted" if start.way in ("defined", "stated", "effective", "made") else "inferred"
    return Reading(end, "open" if is_open else way, note if start.span else f"{note}.")


def _start(clause: str, days: Sequence[Mention], opening: Opening) -> Reading | None:
    """The day from which the length runs."""
    if has(_EVENT, clause):
        return None
    if has(rf"(?:anniversary of|from|after) the (?:{ITS_DATE})", clause):
        return opening.made
    if days:
        return None if days[1:] else Reading(days[0].value, "stated")
    named = {each.lower() for each in cue(_NAMED_DAY).findall(clause)}
    if others := sorted(named - {"effective"}):
        return None if others[1:] else opening.defined(others[0])
    return opening.made if has(ITS_DATE, clause) and not named else opening.effective


def _plus(start: str, length: Duration) -> str | None:
    months = {"year": 12, "month": 1}.get(length.unit, 0) * length.count
    days = {"week": 7, "day": 1}.get(length.unit, 0) * length.count
    if not 0 < months / 12 + days / 365 <= _MAX_YEARS or months % 1 or days % 1:
        return None
    end: date = date.fromisoformat(start) + relativedelta(months=int(months), days=int(days))
    return end.isoformat()
