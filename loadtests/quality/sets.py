"""Which documents of each public data set are for fitting, and which are reported on."""

from dataclasses import replace
from pathlib import Path

from unabridged.evaluation.examples import sample
from unabridged_model.datasets.dataset import Dataset
from unabridged_model.datasets.loading import load_dataset


def tuning_part(file: Path, limit: int) -> Dataset:
    """Questions on every third document, from the first on."""
    dataset = load_dataset(file)
    return sample(replace(dataset, documents=dataset.documents[::3]), limit)


def reported_part(file: Path, limit: int) -> Dataset:
    """Questions on the other documents."""
    dataset = load_dataset(file)
    others = tuple(each for number, each in enumerate(dataset.documents) if number % 3)
    return sample(replace(dataset, documents=others), limit)
