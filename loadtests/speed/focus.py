"""How much faster a focused question is than reading every window, through a real service.

Usage: python -m loadtests.speed.focus PAPERS

PAPERS is a file of documents with questions. Each paper is stored anew and asked three questions:
one with `focus`, which encodes its passages, another with `focus`, and one without.
"""

import random
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from loadtests.speed.timing import seconds
from unabridged import Client
from unabridged.cluster import launch
from unabridged.evaluation.tables import table
from unabridged_model.datasets.loading import load_dataset


def main(papers: Path, count: Annotated[int, typer.Option(min=2, help="Papers.")] = 15) -> None:
    usable = [each for each in load_dataset(papers).documents if each.questions[1:]]
    times = []
    with (
        tempfile.TemporaryDirectory() as folder,
        launch.service("--data-dir", folder, environment={"UNABRIDGED_LOG_LEVEL": "error"}) as up,
        Client(up.url) as client,
    ):
        for paper in random.Random(0).sample(usable, count + 1):
            ask = partial(client.ask, client.upload(paper.text))
            first, further = (question.text for question in paper.questions[:2])
            asked = partial(ask, first, focus=True), partial(ask, further, focus=True)
            times.append([seconds(each) for each in (*asked, partial(ask, further))])
        runtimes = {model.name: model.precision for model in client.models()}
    del times[0]  # the replicas' first passes
    rows = [("question", "median s", "times as fast", "range")]
    for number, name in enumerate(("the first, with focus", "a further one", "every window")):
        ratios = [each[2] / each[number] for each in times]
        taken = median(each[number] for each in times)
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        rows.append((name, f"{taken:.3f}", f"{median(ratios):.1f}", spread))
    typer.echo(f"{count} papers, at {runtimes}\n{table(rows)}")


if __name__ == "__main__":
    typer.run(main)
