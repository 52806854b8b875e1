"""CUAD's contracts with its labellers' clauses and values, and whether a cell agrees with them."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from unabridged_client.schema.reviews import Duration, Value
from unabridged_model.datasets.dataset import Annotation
from unabridged_model.teaching.cells import right_spans

CLAUSES = {
    "termination_for_convenience": "Termination For Convenience",
    "cap_on_liability": "Cap On Liability",
    "non_compete": "Non-Compete",
    "exclusivity": "Exclusivity",
    "anti_assignment": "Anti-Assignment",
    "audit_rights": "Audit Rights",
    "insurance": "Insurance",
    "change_of_control": "Change Of Control",
}
FURTHER_CLAUSES = {
    "term": "Expiration Date",
    "non_solicitation": "No-Solicit Of Employees",
    "license_grant": "License Grant",
    "ip_ownership": "Ip Ownership Assignment",
    "minimum_commitment": "Minimum Commitment",
}
LABELS = (
    CLAUSES
    | FURTHER_CLAUSES
    | {
        "renewal_term": "Renewal Term",
        "governing_law": "Governing Law",
        "warranty_duration": "Warranty Duration",
    }
)
VALUES = (
    *("parties", "agreement_date", "effective_date", "expiry_date"),
    *("renewal_term", "renewal_notice", "governing_law"),
)

_FORMS = r"\b(?:the|inc|incorporated|corp|corporation|co|company|llc|ltd|limited|lp|plc)\b"
_TOGETHER = (
    r"(?i)^\s*(?:each|collectively|individually)\b|^[^(]* and [^(]*(?:\([^)]*)?\bpart(?:y|ies)\b"
)
_ALIKE = 0.85  # the labellers typed the names, with a slip here and there


@dataclass(frozen=True)
class Contract:
    text: str
    spans: list[Annotation]
    typed: dict[str, str]

    def clauses(self, kind: str) -> list[Annotation]:
        return [each for each in self.spans if each.label == LABELS[kind]]

    def has_clause_at(self, kind: str, start: int, end: int) -> bool:
        return bool(right_spans(np.array([[start, end]]), self.clauses(kind))[0])

    @property
    def parties(self) -> list[str]:
        """Without their short names, or the entries that only say what all are called together."""
        entries = (x for x in self.typed["parties"].split(";") if not re.search(_TOGETHER, x))
        names = (re.split(r"\(?\s*[\"“”]|\([a-z]", entry)[0].strip() for entry in entries)
        return list({name.lower(): name for name in names if name}.values())

    def value(self, name: str) -> Value | None:
        """Only if it is one clean value: a whole date, one period, one place or two parties."""
        typed = self.typed[name].strip()
        if name == "parties":
            return self.parties if len(self.parties) == 2 else None
        if name == "governing_law":
            return typed.split(",")[0] if typed and not re.search(r"[;\[]", typed) else None
        if name.endswith("date"):
            if not re.fullmatch(r"(0?\d|1[012])/\d+/(\d\d)?\d\d", typed):
                return None
            day = datetime.strptime(typed, "%m/%d/%y" if typed[-3] == "/" else "%m/%d/%Y")
            return day.date().isoformat()
        period = re.fullmatch(r"(?:succes+ive )?(\d+) (day|month|year)s?", typed.lower())
        return Duration.model_validate({"count": period[1], "unit": period[2]}) if period else None

    def has_value(self, name: str, given: Value | None) -> bool:
        if isinstance(given, list):
            alike = np.array([[_is_alike(x, y) for x in self.parties] for y in given])
            return len(given) == len(self.parties) and all(np.all(alike.any(n)) for n in (0, 1))
        wanted = self.value(name)
        if isinstance(wanted, Duration) and isinstance(given, Duration):
            return _in_months(wanted) == _in_months(given)
        if name == "governing_law" and given:
            return _place(str(given)) == _place(str(wanted))
        return given == wanted


def contracts(spans: Path, values: Path) -> list[Contract]:
    typed = {each["id"]: each for each in map(json.loads, values.read_bytes().splitlines())}
    return [
        Contract(
            each["text"],
            [Annotation(x["start"], x["end"], x["label"]) for x in each["spans"]],
            typed[each["id"]],
        )
        for each in map(json.loads, spans.read_bytes().splitlines())
    ]


def _is_alike(wanted: str, given: str) -> bool:
    """A name may lack its legal form, or a tail such as "d/b/a Example"."""
    short = re.split(
        r"(?i),? (?:d/b/a|dba|f/k/a|a division|an? \w+ corporation|and its)\b", wanted
    )[0]
    a, b, own = (
        re.sub(rf"{_FORMS}|\W", "", x.lower().replace(".", "")) for x in (wanted, short, given)
    )
    return any(SequenceMatcher(None, each, own).ratio() >= _ALIKE for each in (a, b))


def _in_months(period: Duration) -> tuple[float, str]:
    return (12 * period.count, "month") if period.unit == "year" else (period.count, period.unit)


def _place(name: str) -> str:
    return re.sub(
        r".*\b(?:republic|province|state|commonwealth) of |^the | and wales", "", name.lower()
    )
