"""A classifier's accuracy through HTTP, Ray and Redis, beside that of each first window alone.

Usage: python -m loadtests.quality.labels DATA [--model SOURCE]
"""

from pathlib import Path
from typing import Annotated

import typer

from loadtests.models import SENTIMENT
from loadtests.quality.answers import show, show_pair
from loadtests.rig import Rig
from unabridged import Client
from unabridged.cli.options import LabelOption
from unabridged.evaluation.examples import parse_renames, relabel
from unabridged.evaluation.statistics import mean
from unabridged_export.cache import resolve
from unabridged_model.datasets import load_dataset


def main(
    data: Annotated[Path, typer.Argument(help="As `unabridged evaluate` takes.")],
    model: str = SENTIMENT,
    label: LabelOption = None,
) -> None:
    bundle, dataset, whole, first = resolve(model), load_dataset(data), [], []
    dataset = relabel(dataset, parse_renames(label or (), dataset), bundle.manifest.labels)
    # With slices this short, memory passes through Redis in every document.
    config = {"models": {"label": bundle.path}, "precision": "auto", "slice_windows": 2}
    with Rig(Path("build/loadtests/labels"), config) as rig, Client(rig.url) as client:
        for document in dataset.documents:
            reply = client.classify(document.text, window_scores=True)
            assert reply.window_scores
            opening = reply.window_scores[0].scores
            whole.append(reply.label in document.labels)
            first.append(max(opening, key=opening.__getitem__) in document.labels)
        [served] = client.models()
    typer.echo(f"{served.source} at {served.precision}, {len(whole)} documents")
    typer.echo(f"First window alone: {show(mean(first))}")
    typer.echo(f"All windows: {show_pair(whole, first)}")


if __name__ == "__main__":
    typer.run(main)
