"""How often a precision gives fp32's label or best span, on windows drawn from real data.

Usage: python -m loadtests.speed.fidelity DATA --model SOURCE --precision P
"""

import random
from pathlib import Path
from typing import Annotated

import typer

from loadtests.models import QA
from loadtests.speed.timing import machine
from unabridged_export.cache import resolve
from unabridged_export.fidelity import Alternatives, compare
from unabridged_export.sample import SampleText, read
from unabridged_model.bundle.manifest import Precision
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.reading.task import tokenise_question
from unabridged_model.runtime.choice import REFERENCE, choose_runtime, open_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.text.windows import slide

_RUN = 4  # windows in a row, so that a model with memory has some


def main(
    data: Annotated[Path, typer.Argument(help="As `unabridged evaluate` takes.")],
    model: str = QA,
    precision: Precision = "auto",
    windows: Annotated[int, typer.Option(min=1)] = 500,
) -> None:
    bundle, documents = resolve(model, precision), load_dataset(data).documents
    manifest, runtime = bundle.manifest, choose_runtime(bundle, precision)
    draw, drawn, left = random.Random(0), [], windows
    while left:
        document = draw.choice(documents)
        question = draw.choice(document.questions).text if document.questions else None
        layout = Layout(manifest, tokenise_question(bundle, question) if question else ())
        pieces = bundle.tokenizer.pieces([document.text])
        every = [each.ids for each in slide(pieces, room=layout.room, overlap=manifest.overlap)]
        run = every[draw.randrange(len(every)) :][: min(_RUN if manifest.memory else 1, left)]
        drawn.append(SampleText(layout, run))
        left -= len(run)
    exact, lower = (
        [
            one
            for each in read(open_runner(bundle, which), drawn)
            for one in Alternatives.of(manifest, *each)
        ]
        for which in (REFERENCE, runtime)
    )
    found = compare(manifest, exact, lower)
    typer.echo(
        f"{machine()}\n{manifest.source}, {runtime}: the same as fp32 on {found.num_agreeing} of "
        f"{found.num_windows} windows. Leads drift by {found.mean_drift:.3f} in log-odds."
    )


if __name__ == "__main__":
    typer.run(main)
