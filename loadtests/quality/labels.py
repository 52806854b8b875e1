"""A classifier's accuracy through HTTP, Ray and Redis, beside that of each first window alone.

Usage: python -m loadtests.quality.labels DATA [--model SOURCE]
"""

import math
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
from unabridged_client.schema.classify import ClassifyReply
from unabridged_export.cache import resolve
from unabridged_model.datasets.loading import load_dataset


def label_of_first(reply: ClassifyReply, count: int) -> str | None:
    """By the mean of those windows' logits, which ranks labels as their scores' product does."""
    assert reply.window_scores
    if len(reply.window_scores) <= count:
        return reply.label
    windows = [each.scores for each in reply.window_scores[:count]]
    return max(windows[0], key=lambda label: math.prod(each[label] for each in windows))


def main(
    data: Annotated[Path, typer.Argument(help="As `unabridged evaluate` takes.")],
    model: str = SENTIMENT,
    label: LabelOption = None,
    truncate: Annotated[int, typer.Option(min=1, help="Also pool only so many windows.")] = 1,
) -> None:
    bundle, dataset, whole = resolve(model), load_dataset(data), []
    truncated: dict[int, list[bool]] = {1: [], truncate: []}
    dataset = relabel(dataset, parse_renames(label or (), dataset), bundle.manifest.labels)
    # With slices this short, memory passes through Redis in every document.
    config = {"models": {"label": bundle.path}, "precision": "auto", "slice_windows": 2}
    with Rig(Path("build/loadtests/labels"), config) as rig, Client(rig.url) as client:
        for document in dataset.documents:
            reply = client.classify(document.text, window_scores=True)
            whole.append(reply.label in document.labels)
            for count, hits in truncated.items():
                hits.append(label_of_first(reply, count) in document.labels)
        [served] = client.models()
    typer.echo(f"{served.source} at {served.precision}, {len(whole)} documents")
    for count, hits in truncated.items():
        name = "First window" if count == 1 else f"First {count} windows"
        typer.echo(f"{name} alone: {show(mean(hits))}")
    typer.echo(f"All windows: {show_pair(whole, *truncated.values())}")


if __name__ == "__main__":
    typer.run(main)
