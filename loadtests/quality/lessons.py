"""Clause fields on CUAD, before and after teaching: built in, and as a user might write them.

Usage: python -m loadtests.quality.lessons TRAIN TEST

Both files hold contracts with their clauses. It teaches from the first contracts of TRAIN.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import typer

from loadtests.quality.cuad import CLAUSES, FURTHER_CLAUSES, LABELS, Contract
from unabridged import Reader
from unabridged.evaluation.tables import table
from unabridged.review.lessons import learn, with_lessons
from unabridged_client.schema.fields import BUILT_IN, Field, load_fields
from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.sentences import whole

FIELDS = {x: field for x, field in load_fields(BUILT_IN).items() if x in CLAUSES | FURTHER_CLAUSES}


def _corrected(document: Document) -> Document:
    names = {LABELS[name]: name for name in FIELDS}
    own = (x for x in document.spans if x.label in names)
    return document.with_spans(Annotation(x.start, x.end, names[x.label]) for x in own)


def _counts(fields: Mapping[str, Field], test: Sequence[Contract]) -> dict[str, Counter[str]]:
    counts = {name: Counter[str]() for name in fields}
    rows = Reader().review([each.text for each in test], fields).rows
    for contract, row in zip(test, rows, strict=True):
        for name, cell in row.cells.items():
            is_right = (
                contract.has_clause_at(name, cell.start or 0, cell.end or 0)
                if cell.status == "found"
                else not contract.clauses(name)
            )
            counts[name].update(["cells", cell.status, *[f"{cell.status}, right"] * is_right])
    return counts


def _line(title: str, changed: Sequence[str], counts: Mapping[str, Counter[str]]) -> list[object]:
    x = sum(counts.values(), Counter[str]())
    shares = [
        x["found, right"] / x["found"],
        x["absent, right"] / x["absent"],
        (x["found, right"] + x["absent, right"]) / x["cells"],
    ]
    return [title, x["found"], *(f"{100 * each:.1f}" for each in shares), ", ".join(changed) or "-"]


def _figures(
    fields: Mapping[str, Field], train: Sequence[Document], test: Sequence[Contract]
) -> str:
    untaught = _counts(fields, test)
    lines = [_line("none", [], untaught)]
    for count in (5, 10, 20):
        lessons = whole(learn(fields, train[:count])).lessons
        taught = {x: with_lessons(fields[x], (own.get(x) for own in lessons)) for x in fields}
        changed = {name: field for name, field in taught.items() if field != fields[name]}
        counts = untaught | (_counts(changed, test) if changed else {})
        lines.append(_line(str(count), list(changed), counts))
    heads = ["taught on", "found", "% right", "% of absent right", "% settled", "fields changed"]
    return table([heads, *lines])


def main(train: Path, test: Path) -> None:
    corrected = [_corrected(each) for each in load_dataset(train, "tag").documents]
    held_out = [Contract(x.text, list(x.spans), {}) for x in load_dataset(test, "tag").documents]
    own = {name: Field(clause=x.clause, examples=x.examples[:2]) for name, x in FIELDS.items()}
    for title, fields in (("Built in", FIELDS), ("With two examples and no rule", own)):
        typer.echo(f"{title}\n{_figures(fields, corrected, held_out)}\n")


if __name__ == "__main__":
    typer.run(main)
