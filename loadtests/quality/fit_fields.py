"""Fits the chances of the built-in fields, and prints their figures by cross-validation.

Usage: python -m loadtests.quality.fit_fields SPANS VALUES

Give CUAD's training part. It writes `chances.yaml` in `unabridged.review.rules`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np
import typer
import yaml
from sklearn.linear_model import LogisticRegression

from loadtests.quality.cuad import LABELS, VALUES, Contract, contracts
from loadtests.quality.fields import figures
from unabridged import Reader
from unabridged.review.cells import Cutter
from unabridged.review.rules.chances import ANY, CANDIDATES, Chances, signs_of
from unabridged.review.rules.chooser import Chooser
from unabridged.review.rules.cues import SIGNS
from unabridged.review.rules.opening import Opening
from unabridged.review.rules.table import CLAUSE_RULES, OPENING_RULES
from unabridged_client.schema.fields import BUILT_IN, load_fields
from unabridged_client.schema.reviews import Cell
from unabridged_client.schema.tag import TaggedSpan

FIELDS = {x: field for x, field in load_fields(BUILT_IN).items() if x in (*LABELS, *VALUES)}
FOLDS = 5
OWN = 0.7  # how freely a kind's weights may leave those of all kinds
HEADER = f"""# Written by `python -m loadtests.quality.fit_fields`.
# The data is CUAD's training part, which The Atticus Project labelled (CC BY 4.0).
# A clause's weights: {", ".join(SIGNS)}.
"""


@dataclass(frozen=True)
class Case:
    contract: Contract
    cutter: Cutter
    candidates: dict[str, list[TaggedSpan]]  # by field

    @classmethod
    def of(cls, contract: Contract, reader: Reader) -> "Case":
        wordings = {name: field.wording for name, field in FIELDS.items() if field.clause}
        reply = reader.tag(contract.text, wordings=wordings, threshold=0, top_k=CANDIDATES)
        cutter = Cutter(contract.text)
        spans = [x for x in reply.spans if cutter.outline.without_furniture(x.start, x.end)]
        return cls(contract, cutter, {x: [y for y in spans if y.label == x] for x in wordings})

    @cached_property
    def clauses(self) -> list[tuple[str, list[float], bool]]:
        """Each candidate's kind, its signs, and whether it is right."""
        return [
            (kind, signs, self.contract.has_clause_at(kind, span.start, span.end))
            for kind in LABELS
            for spans in [self.candidates[kind]]
            for span, signs in zip(spans, signs_of(kind, self.cutter, spans), strict=True)
        ]

    @cached_property
    def values(self) -> list[tuple[str, str, bool]]:
        """For each value that a right clause gives: its rule, its way, and whether it is right."""
        opening, contract, found = Opening(self.cutter.body), self.contract, []
        for name in (
            x for x in VALUES if contract.value(x) or x == "parties"
        ):  # also three or more
            if name in OPENING_RULES:
                readings = [OPENING_RULES[name](opening)]
            else:
                rule = CLAUSE_RULES[name]
                readings = [
                    rule.read(self.cutter.folded(x.start, x.end), opening)
                    for x in sorted(self.candidates[name], key=lambda span: -span.score)
                    if rule.read and contract.has_clause_at(rule.clause, x.start, x.end)
                ]
            own = [
                (name, x.way, contract.has_value(name, x.value)) for x in readings if x and x.value
            ]
            found += own[:1]
        return found

    def cells(self, chances: Chances) -> dict[str, Cell]:
        chooser = Chooser(self.cutter, chances)
        return {
            x: chooser.of_clause(field, self.candidates[x])
            if field.clause
            else chooser.of_opening(field)
            for x, field in FIELDS.items()
        }


def fit(cases: Sequence[Case]) -> Chances:
    """A kind's weights are those of all kinds plus its own. A way's chance is Laplace's."""
    kinds, signs, is_right = map(
        np.array, zip(*(x for case in cases for x in case.clauses), strict=True)
    )
    blocks = [signs, *(OWN * signs * (kinds == kind)[:, None] for kind in LABELS)]
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    shared, *own = model.fit(np.hstack(blocks), is_right).coef_.reshape(len(blocks), -1)
    weights = {ANY: shared} | {x: shared + OWN * y for x, y in zip(LABELS, own, strict=True)}
    outcomes = defaultdict[str, dict[str, list[bool]]](lambda: defaultdict(list))
    for name, way, is_same in (each for case in cases for each in case.values):
        outcomes[name][way].append(is_same)
        if name.startswith("renewal"):  # periods, as most of the values without labels are
            outcomes[ANY][way].append(is_same)
    return Chances(
        {kind: each.round(2).tolist() for kind, each in weights.items()},
        {
            name: {way: round((sum(x) + 1) / (len(x) + 2), 2) for way, x in ways.items()}
            for name, ways in outcomes.items()
        },
    )


def held_out(cases: Sequence[Case]) -> Iterator[dict[str, Cell]]:
    """Each contract's cells, by chances that were fitted without it."""
    fits = [fit([x for n, x in enumerate(cases) if n % FOLDS != fold]) for fold in range(FOLDS)]
    return (case.cells(fits[number % FOLDS]) for number, case in enumerate(cases))


def save(chances: Chances) -> None:
    path = Path(str(files("unabridged.review.rules") / "chances.yaml"))
    path.write_text(HEADER + yaml.safe_dump(vars(chances), default_flow_style=None, width=100))


def main(spans: Path, values: Path) -> None:
    reader, labelled = Reader(), contracts(spans, values)
    cases = [Case.of(each, reader) for each in labelled]
    save(fit(cases))
    typer.echo(figures(labelled, list(held_out(cases))))


if __name__ == "__main__":
    typer.run(main)
