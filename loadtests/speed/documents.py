"""Whole documents with the int8 draft, beside bf16, fp32 and plain exports: speed and agreement.

Usage: python -m loadtests.speed.documents speed DATA
       python -m loadtests.speed.documents agreement DATA --cache FILE

DATA has labels, for the default classifier, or questions, for the default QA model.
"""

import random
import shelve
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from loadtests.models import QA, SENTIMENT
from loadtests.quality.focus import questions
from loadtests.speed.plain import PlainRunner
from loadtests.speed.timing import machine, ratio, take_turns
from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model
from unabridged.engine.plan import Plan
from unabridged.evaluation.tables import table
from unabridged.store.record import digest
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_client.schema.qa import QAOptions
from unabridged_export.cache import resolve
from unabridged_export.plan import OVERLAP
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner

AUTO, EXACT, FP32 = "auto", "without the draft", "fp32"
PLAIN, PLAIN_INT8 = "plain export", "plain int8 export"

Case = tuple[str, str | None]  # a text, and a question about it

app = typer.Typer(add_completion=False)


class Rivals:
    """The ways of reading one data set."""

    def __init__(self, data: Path, threads: int | None = None) -> None:
        dataset = load_dataset(data)
        is_qa = any(each.questions for each in dataset.documents)
        self.cases: list[Case] = [(each.text, None) for each in dataset.documents]
        if is_qa:
            asked = questions(data, 200, False).documents
            self.cases = [(each.text, x.text) for each in asked for x in each.questions]
        random.Random(0).shuffle(self.cases)
        self.model = Model.of("model", resolve(QA if is_qa else SENTIMENT), Settings())
        self._catalog = Catalog([self.model], Settings())
        self._threads, self._reader = threads, cache(self._open)

    def read(self, rival: str, case: Case) -> AnyReading:
        text, question = case
        options = QAOptions(questions=[question]) if question else ClassifyOptions()
        plan = self._catalog.plan(options)
        assert isinstance(plan, Plan)
        task = plan.tasks[0] if rival == AUTO else replace(plan.tasks[0], margin=None)
        return self._reader(rival).read(text, task)

    def _open(self, rival: str) -> WindowReader:
        bundle, auto = self.model.bundle, self.model.runtime
        if rival in (PLAIN, PLAIN_INT8):  # in the usual windows, as a user would read with one
            usual = {"window": bundle.manifest.widest or bundle.manifest.window, "overlap": OVERLAP}
            bundle = replace(bundle, manifest=bundle.manifest.model_copy(update=usual))
            return WindowReader(bundle, PlainRunner(bundle, rival == PLAIN_INT8, self._threads))
        runtime = {AUTO: auto, EXACT: replace(auto, drafts=False), FP32: REFERENCE}[rival]
        return WindowReader(bundle, open_runner(bundle, runtime, self._threads))


@app.command()
def speed(data: Path, rounds: int = 9, each_round: int = 1) -> None:
    """Each round has new documents, which every rival reads."""
    rivals, names = Rivals(data), (AUTO, EXACT, PLAIN, PLAIN_INT8)

    def turns(rival: str) -> Callable[[], object]:
        rivals.read(rival, (rivals.cases[-1][0][:5000], rivals.cases[-1][1]))  # warms it up
        cases = iter(rivals.cases)
        return lambda: [rivals.read(rival, next(cases)) for _ in range(each_round)]

    times = take_turns({name: turns(name) for name in names}, rounds)
    rows = [
        (name, f"{sum(own):.1f}", f"{sum(own) / sum(times[AUTO]):.2f}", ratio(own, times[AUTO]))
        for name, own in times.items()
    ]
    head = f"{rounds * each_round} documents", "seconds", "over auto's", "in a round"
    typer.echo(f"{machine()}\n{rivals.model.runtime}\n{table([head, *rows])}")


@app.command()
def agreement(
    data: Path,
    cache: Annotated[Path, typer.Option(help="Results are kept here, so a run can be resumed.")],
    count: int = 150,
    fewer: Annotated[int, typer.Option(help="The count for fp32 and the plain int8.")] = 150,
    threads: int | None = None,
) -> None:
    """How often the label or the best answer is the same."""
    rivals = Rivals(data, threads)
    with shelve.open(cache) as saved:

        def result(rival: str, case: Case) -> tuple[object, float, int, int]:
            if (key := digest(rivals.model.fingerprint, rival, *case)) not in saved:
                saved[key] = _result(rivals.read(rival, case))
                saved.sync()
            found: tuple[object, float, int, int] = saved[key]
            return found

        rows = [("", "against", "the same", "mean change in log-odds")]
        for one, other in (AUTO, EXACT), (PLAIN_INT8, EXACT), (AUTO, FP32), (EXACT, FP32):
            cases = rivals.cases[: count if (one, other) == (AUTO, EXACT) else fewer]
            pairs = [(result(one, case), result(other, case)) for case in cases]
            same = f"{sum(a[0] == b[0] for a, b in pairs)} of {len(pairs)}"
            rows.append((one, other, same, f"{fmean(abs(a[1] - b[1]) for a, b in pairs):.3f}"))
        *_, read, verified = zip(*map(partial(result, AUTO), rivals.cases[:count]), strict=True)
    typer.echo(f"{rivals.model.runtime}\n{table(rows)}")
    typer.echo(f"{sum(verified)} of {sum(read)} windows were verified.")


def _result(reading: AnyReading) -> tuple[object, float, int, int]:
    """The label or the best span, its log-odds, and the windows read and verified."""
    counts = reading.num_windows, reading.num_verified or 0
    if answers := getattr(reading.state, "answers", None):
        return (answers[0].start, answers[0].end), answers[0].log_odds, *counts
    logits = reading.state.votes.logits("mean")
    return int(logits.argmax()), float(logits[-1] - logits[0]), *counts


if __name__ == "__main__":
    app()
