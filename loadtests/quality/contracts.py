"""Clauses and contract types on CUAD, taught and untaught.

Usage: python -m loadtests.quality.contracts TRAIN TEST

Both files hold contracts, each with its type as `label` and its clauses as `spans`.
"""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from unabridged import Reader
from unabridged.evaluation.evaluator import Choices
from unabridged.evaluation.statistics import Figures
from unabridged.evaluation.tables import estimate, table
from unabridged.evaluation.taught import evaluate_taught
from unabridged_client.schema.fields import BUILT_IN, load_fields
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.cells import right_spans
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.teach import teach

NOT_CLAUSES = {"Document Name", "Parties", "Agreement Date", "Effective Date"}
FIELDS = {
    "governing_law": "Governing Law",
    "termination_for_convenience": "Termination For Convenience",
    "cap_on_liability": "Cap On Liability",
    "non_compete": "Non-Compete",
    "exclusivity": "Exclusivity",
    "anti_assignment": "Anti-Assignment",
    "renewal_term": "Renewal Term",
    "audit_rights": "Audit Rights",
    "insurance": "Insurance",
    "change_of_control": "Change Of Control",
}


def clauses(file: Path) -> Dataset:
    dataset = load_dataset(file, "tag")
    documents = (
        each.with_spans(x for x in each.spans if x.label not in NOT_CLAUSES)
        for each in dataset.documents
    )
    return replace(dataset, documents=tuple(documents))


def first_of_each(dataset: Dataset, count: int) -> Dataset:
    seen, kept = Counter[object](), []
    for document in dataset.documents:
        seen[document.labels] += 1
        kept += [document] * (seen[document.labels] <= count)
    return replace(dataset, documents=tuple(kept))


def taught(train: Dataset, test: Dataset) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        teach(train, [Sentences.of(each.text) for each in train.documents]).save(Path(folder))
        return evaluate_taught(test, Reader(folder), Choices())


def untaught(test: Dataset) -> str:
    """The fields' questions only choose a value, so they are left out."""
    given = load_fields(BUILT_IN)
    fields = {name: given[name].model_copy(update={"question": None}) for name in FIELDS}
    rows = Reader().review([each.text for each in test.documents], fields).rows
    cells, lengths = {name: Counter[str]() for name in FIELDS}, []
    for row, document in zip(rows, test.documents, strict=True):
        for name, cell in row.cells.items():
            labelled = [each for each in document.spans if each.label == FIELDS[name]]
            cells[name].update(
                [cell.status, *["present", f"{cell.status}, present"] * bool(labelled)]
            )
            if cell.status == "found":
                cells[name]["right"] += right_spans(np.array([[cell.start, cell.end]]), labelled)[0]
                lengths.append(len(cell.quote or ""))
    cells["all"] = sum(cells.values(), Counter[str]())
    columns = "present", "found", "right", "unsure", "unsure, present", "absent", "absent, present"
    lines = (
        [
            name,
            f"{200 * x['right'] / (x['found'] + x['present']):.1f}",
            *map(x.__getitem__, columns),
        ]
        for name, x in cells.items()
    )
    shown = table([["built-in field", "cell F1", *columns], *lines])
    return f"{shown}\nA quote has {np.mean(lengths):.0f} characters on average."


def main(train: Path, test: Path) -> None:
    spans, held_out = clauses(train), clauses(test)
    typer.echo(untaught(held_out))
    for count in (20, len(spans.documents)):
        figures = taught(replace(spans, documents=spans.documents[:count]), held_out)
        shown = ", ".join(
            f"{x} {estimate(figures, x)}" for x in ("found", "f1", "precision", "recall")
        )
        typer.echo(f"Clauses, from {count} contracts: {shown}")
    types, held_out = load_dataset(train, "classify"), load_dataset(test, "classify")
    for examples in (first_of_each(types, 5), types):
        accuracy = estimate(taught(examples, held_out), "accuracy")
        typer.echo(f"Types, from {len(examples.documents)} contracts: accuracy {accuracy}")


if __name__ == "__main__":
    typer.run(main)
