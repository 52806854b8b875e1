"""Which of a clause's periods or sums is meant, by the words beside it."""

from collections.abc import Iterable, Iterator

from unabridged.review.rules.cues import cue, has
from unabridged.review.rules.reading import Reading
from unabridged.review.values.amounts import amounts
from unabridged.review.values.durations import durations
from unabridged.review.values.mention import Mention, after, before
from unabridged_client.schema.reviews import Duration

_NOTICE_AFTER = (
    r"['’]?s?['’]?\)?,? (?:of )?(?:(?:prior|advance|advanced|written|previous) )*(?:notice|notif)"
    r"| (?:prior|before|in advance|preceding)\b"
)
_NOTICE_BEFORE = (
    r"\bnotice (?:period )?(?:in writing )?(?:to the other(?: party)? )?(?:of|is) (?:at least "
    r"|not? less than )?"
)
_RENEWS = (
    r"\b(?:renew\w*|exten[ds]\w*|successive|additional|consecutive|further|subsequent|thereafter)\b"
)
_FIRST_TERM = r"\b(?:initial|original|first) (?:term|period)?(?: of| is| shall be)? ?\(?"
_YEARLY = (
    r"\b(year|month)[- ]to[- ]\1\b|\b(?:successive|additional|further|another) (?:annual|year"
    r"|month)"
    r"(?:ly)?\b|(?:renew|extend)\w* (?:\w+ ){0,5}(?:annual|monthly|(?:each|every) year)"
    r"|annual(?:ly)? renew"
)
_GOES_ON = r"(?:shall|will) (?:(?!not )\w+ ){0,2}(?:renew|extend|continue)"
_ENDS = r"\b(?:terminat|expir|end|laps)\w*"
_ENDS_BY_ITSELF = rf"automatically {_ENDS}|{_ENDS} automatically(?! (?:be )?(?:renew|exten))"
_BY_ITSELF = rf"automatic|auto-renew|evergreen|{_GOES_ON}\w*\b~(?:unless|until)|unless~{_GOES_ON}"
_BY_CHOICE = (
    r"\b(?:may|can|option to|right to|elect to)\b(?:,[^,]*,)? (?:\w+ ){0,3}(?:renew|extend)"
    r"|(?:renew|exten)~(?:by|upon|with|subject to) (?:the )?(?:mutual|written agreement)"
)
_NOT_BY_ITSELF = (
    r"\b(?:not|no|never) (?:be )?(?:subject to )?"
    r"(?:auto(?:matic\w*)?[ -](?:be )?(?:renew|exten)|renew\w* automatic)"
)
_FLOOR = r"\b(?:unless|until)\b[^.;,]*"
_CAP = r"\b(?:exceed\w*|limited to|in excess of|(?:more|greater) than|capped at|maximum)\b"


def is_notice(clause: str, period: Mention) -> bool:
    return bool(
        after(_NOTICE_AFTER, clause, period.end) or before(_NOTICE_BEFORE, clause, period.start)
    )


def renewal_term(clause: str) -> Reading:
    """A period that follows a word of renewal, and is neither the first term nor a notice."""
    periods = (
        each
        for each in durations(clause)
        if not is_notice(clause, each)
        and not before(
            rf"{_FIRST_TERM}|\b(?:within|least|than|exceed|maximum of|total\w* (?:\w+ ){{0,5}}of) ",
            clause,
            each.start,
        )
        and (
            before(
                rf"{_RENEWS}(?:(?!\b(?:unless|provided)\b|\binitial term of\b)[^.;])*",
                clause,
                each.start,
            )
            or after(r" (?:renewal|extension)", clause, each.end)
        )
    )
    found = _only(periods, "period of renewal")
    if not found.way and (yearly := cue(_YEARLY).search(clause)):
        is_monthly = "month" in yearly[0].lower()
        return Reading(Duration(count=1, unit="month" if is_monthly else "year"), "stated")
    return found


def auto_renews(clause: str) -> Reading:
    if has(_NOT_BY_ITSELF, clause):
        return Reading("no", "stated")
    is_automatic = has(_BY_ITSELF, cue(_ENDS_BY_ITSELF).sub("ends", clause))
    is_chosen = has(_BY_CHOICE, clause)
    if is_automatic == is_chosen or has(r"\b(?:nothing|no provision)\b[^.;]*renew", clause):
        return Reading(None, note="It is not clear whether it renews by itself.")
    return Reading("yes" if is_automatic else "no", "stated")


def notice(clause: str) -> Reading:
    return _only((x for x in durations(clause) if is_notice(clause, x)), "period of notice")


def payment_period(clause: str) -> Reading:
    def periods() -> Iterator[Mention]:
        for each in durations(clause):
            if before(
                r"\b(?:within|net|due|payable|later than|terms (?:are|of)) \(?", clause, each.start
            ):
                yield each
        for net in cue(r"\bnet (?:[a-z-]+ \()?(\d{1,3})\b(?![.,]\d|%|\)? (?:\w+ )?days)").finditer(
            clause
        ):
            yield Mention(*net.span(), Duration(count=int(net[1]), unit="day"))

    return _only(periods(), "period for payment")


def cap_amount(clause: str) -> Reading:
    """A sum that stands alone. A cap such as "the fees paid in a year" is for a person to read."""
    sums = [x for x in amounts(clause) if before(rf"{_CAP}[^.;]*", clause, x.start)]
    if has(r"%|percent|\b(?:paid|payable)\b", clause):
        return Reading(None, note="The cap is not one fixed sum.")
    if any(before(_FLOOR, clause, each.start) for each in sums):
        return Reading(None, note="The sum may be where liability starts, and not its cap.")
    return _only(sums, "fixed sum")


def warranty_period(clause: str) -> Reading:
    return _only((x for x in durations(clause) if not is_notice(clause, x)), "period")


def _only(found: Iterable[Mention], what: str) -> Reading:
    distinct = list({str(each.value or each.doubt): each for each in found}.items())
    if not distinct:
        return Reading(None, note=f"The quote gives no {what}.")
    if distinct[1:]:
        known = "; ".join(name for name, each in distinct if each.value)
        return Reading(
            None, "several", f"The quote has more than one {what}: {known or 'none is clear'}."
        )
    return Reading(distinct[0][1].value, "stated", distinct[0][1].doubt)
