"""How much faster a focused question is than reading every window, through a real service.

Usage: python -m loadtests.speed.focus PAPERS

PAPERS is a file of documents with questions. Each paper is stored anew and asked three questions:
one with `focus`, which encodes its passages, another with `focus`, and one without. The last is
read both as by default and without the draft.
"""

import random
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from loadtests.models import QA
from loadtests.rig import Rig
from loadtests.speed.timing import machine, seconds
from unabridged import Client
from unabridged.config.settings import DEFAULT_MODELS
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.runtime.choice import choose_runtime

WAYS = "the first, with focus", "a further one", "every window", "every window, without the draft"


def main(papers: Path, count: Annotated[int, typer.Option(min=2, help="Papers.")] = 15) -> None:
    usable = [each for each in load_dataset(papers).documents if each.questions[1:]]
    precision = choose_runtime(resolve(QA)).precision
    models = {
        "qa": QA,
        "exact": {"source": QA, "precision": precision},
        "vectors": DEFAULT_MODELS["vectors"],
    }
    config, times = {"models": models, "precision": "auto"}, []
    with Rig(Path("build/loadtests/focus"), config) as rig, Client(rig.url) as client:
        for paper in random.Random(0).sample(usable, count + 1):
            ask = partial(client.ask, client.upload(paper.text), model="qa")
            first, further = (question.text for question in paper.questions[:2])
            focused = [partial(ask, each, focus=True) for each in (first, further)]
            whole = [partial(ask, further, focus=False, model=each) for each in ("qa", "exact")]
            times.append([seconds(each) for each in (*focused, *whole)])
    del times[0]  # the replicas' first passes
    rows = [("question", "median s", "times as fast", "range")]
    for number, name in enumerate(WAYS):
        ratios = [each[-1] / each[number] for each in times]
        taken = median(each[number] for each in times)
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        rows.append((name, f"{taken:.3f}", f"{median(ratios):.1f}", spread))
    typer.echo(f"{machine()}\n{count} papers, at {precision}\n{table(rows)}")


if __name__ == "__main__":
    typer.run(main)
