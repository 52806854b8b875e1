"""How far the statuses of the built-in fields can be trusted, on CUAD.

Usage: python -m loadtests.quality.fields SPANS VALUES

Give CUAD's test part: the contracts with their clauses, and the values that its labellers typed.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import typer

from loadtests.quality.cuad import CLAUSES, FURTHER_CLAUSES, VALUES, Contract, contracts
from unabridged import Reader
from unabridged.evaluation.tables import table
from unabridged_client.schema.fields import BUILT_IN
from unabridged_client.schema.reviews import Cell

Rows = Sequence[Mapping[str, Cell]]


def figures(labelled: Sequence[Contract], rows: Rows) -> str:
    groups = VALUES, tuple(CLAUSES), tuple(FURTHER_CLAUSES)
    return "\n\n".join(_table({x: _counts(x, labelled, rows) for x in names}) for names in groups)


def _counts(name: str, labelled: Sequence[Contract], rows: Rows) -> Counter[str]:
    """A value's cell counts only if the labellers typed one clean value."""
    counts = Counter[str]()
    for contract, cell in zip(labelled, (row[name] for row in rows), strict=True):
        is_present = bool(contract.value(name) if name in VALUES else contract.clauses(name))
        if name in VALUES and not is_present:
            counts["found, uncounted"] += cell.status == "found"
            continue
        counts.update(["cells", cell.status, *["present"] * is_present])
        counts["absent, right"] += cell.status == "absent" and not is_present
        if cell.status == "found":
            counts["thousandths"] += round(1000 * cell.score)
            counts["found, right"] += (
                contract.has_value(name, cell.value)
                if name in VALUES
                else contract.has_clause_at(name, cell.start or 0, cell.end or 0)
            )
    return counts


def _table(counts: Mapping[str, Counter[str]]) -> str:
    def share(part: float, whole: int) -> str:
        return f"{100 * part / whole:.1f}" if whole else "-"

    lines = (
        [
            name,
            *(x[key] for key in ("cells", "present", "found")),
            share(x["found, right"], x["found"]),
            share(x["thousandths"] / 1000, x["found"]),
            x["absent"],
            share(x["absent, right"], x["absent"]),
            share(x["found, right"] + x["absent, right"], x["cells"]),
            x["found, uncounted"],
        ]
        for name, x in {**counts, "all": sum(counts.values(), Counter[str]())}.items()
    )
    heads = "cells", "present", "found", "% right", "mean score", "absent", "% right", "% settled"
    return table([["field", *heads, "found, uncounted"], *lines])


def main(spans: Path, values: Path) -> None:
    labelled = contracts(spans, values)
    rows = Reader().review([each.text for each in labelled], BUILT_IN).rows
    typer.echo(figures(labelled, [row.cells for row in rows]))


if __name__ == "__main__":
    typer.run(main)
