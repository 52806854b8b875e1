"""Clauses and contract types on CUAD, by taught models.

Usage: python -m loadtests.quality.contracts TRAIN TEST

Both files hold contracts, each with its type as `label` and its clauses as `spans`.
"""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import typer

from unabridged import Reader
from unabridged.evaluation.evaluator import Choices
from unabridged.evaluation.statistics import Figures
from unabridged.evaluation.tables import estimate
from unabridged.evaluation.taught import evaluate_taught
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.teach import teach

NOT_CLAUSES = {"Document Name", "Parties", "Agreement Date", "Effective Date"}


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


def main(train: Path, test: Path) -> None:
    spans, held_out = clauses(train), clauses(test)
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
