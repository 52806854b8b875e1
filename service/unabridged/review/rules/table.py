"""Every rule, by the name that a field's `rule` gives."""

from collections.abc import Callable
from dataclasses import dataclass

from unabridged.review.rules import periods
from unabridged.review.rules.cues import CUES
from unabridged.review.rules.expiry import expiry
from unabridged.review.rules.law import place_of_law
from unabridged.review.rules.opening import Opening
from unabridged.review.rules.reading import Reading


@dataclass(frozen=True)
class ClauseRule:
    clause: str  # its kind, in `CUES`
    read: Callable[[str, Opening], Reading] | None = None  # or else its value is its text
    only: str = ""  # a pattern, if only some clauses of the kind can have the value


def _alone(read: Callable[[str], Reading]) -> Callable[[str, Opening], Reading]:
    return lambda clause, _: read(clause)


OPENING_RULES: dict[str, Callable[[Opening], Reading | None]] = {
    "parties": lambda opening: opening.parties,
    "agreement_date": lambda opening: opening.made,
    "effective_date": lambda opening: opening.effective,
}
CLAUSE_RULES = {name: ClauseRule(name) for name in CUES} | {
    "expiry_date": ClauseRule("term", expiry),
    "renewal_term": ClauseRule("renewal_term", _alone(periods.renewal_term)),
    "auto_renews": ClauseRule("renewal_term", _alone(periods.auto_renews)),
    "renewal_notice": ClauseRule("renewal_term", _alone(periods.notice)),
    "termination_notice": ClauseRule("termination_for_convenience", _alone(periods.notice)),
    "governing_law": ClauseRule("governing_law", _alone(place_of_law)),
    "payment_terms": ClauseRule("payment_terms", _alone(periods.payment_period)),
    "liability_cap_amount": ClauseRule(
        "cap_on_liability",
        _alone(periods.cap_amount),
        only=r"(?:liab|recover|indemn)~(?:exceed|(?<!not )limited to|in excess of|(?:more|greater) "
        r"than|capped)|maximum~liab",
    ),
    "warranty_duration": ClauseRule("warranty_duration", _alone(periods.warranty_period)),
}
