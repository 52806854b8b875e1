"""What segment memory is worth: one ModernBERT tuned with it and without, beside `teach`.

Usage: python -m loadtests.quality.memory TRAIN TEST

Both files hold contracts with their clauses as `spans`. Each way trains on the same number of
windows, and is then read through HTTP, Ray and Redis. A repeated command resumes.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from loadtests.quality.answers import show
from loadtests.quality.sections import outlined, sections
from loadtests.rig import Rig
from unabridged import Client
from unabridged.config.settings import DEFAULT_MODELS
from unabridged.evaluation.statistics import bootstrap
from unabridged.evaluation.tables import table
from unabridged.evaluation.taught import ClausePrediction
from unabridged_client.methods import Methods
from unabridged_export.cache import resolve
from unabridged_model.datasets.dataset import Document
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.datasets.scoring import character_counts
from unabridged_model.training.tags import WINDOWS_WITH_MEMORY

CLAUSES = (
    "Governing Law",
    "Expiration Date",
    "Anti-Assignment",
    "License Grant",
    "Cap On Liability",
    "Termination For Convenience",
)
WAYS = {"overlap": (64, 0), "memory": (0, 512)}  # overlap and memory, in tokens
RECIPE = "--window 256 --freeze 3 --learning-rate 2e-4 --validation-share 0"
STEP_WINDOWS = 8
TAUGHT = "teach"


def with_clauses(contract: Document) -> Document | None:
    kept = contract.with_spans(x for x in contract.spans if x.label in CLAUSES)
    return kept if len(kept.text) <= 40_000 else None


def with_sections(contract: Document) -> Document | None:
    kept = replace(contract, text=outlined(contract.text)).with_spans(sections(contract.text))
    return kept if kept.spans and len(kept.text) <= 80_000 else None


TASKS: dict[str, Callable[[Document], Document | None]] = {
    "clauses": with_clauses,
    "sections": with_sections,
}


@dataclass(frozen=True)
class Result:
    """A row for each document: twice the hits, and all that was said or expected."""

    cells: NDArray[np.int64]
    characters: NDArray[np.int64]
    windows: int

    @classmethod
    def by(cls, reader: Methods, documents: Sequence[Document], way: str | None = None) -> "Result":
        labels, predictions = sorted({label for each in documents for label in each.labels}), []
        for document in documents:
            reply = reader.tag(document.text, model=way)
            reply.spans.sort(key=lambda span: -span.score)  # a cell takes the first
            predictions.append(ClausePrediction.of(document, reply, reply.model, 0, unknown=()))
        return cls.of(predictions, labels)

    @classmethod
    def of(cls, predictions: Sequence[ClausePrediction], labels: Sequence[str]) -> "Result":
        cells = np.array([[each.cell(x) for x in labels] for each in predictions]).sum(axis=1)
        characters = np.array([each.counts(None, character_counts) for each in predictions])
        return cls(
            cells @ [[0, 1], [0, 0], [0, 1], [2, 0]],
            characters @ [[2, 2], [0, 1], [0, 1]],
            sum(each.windows_read for each in predictions),
        )


def compared(results: dict[str, Result]) -> Iterator[Sequence[object]]:
    """Each F1, and memory's lead over it on the same draws of documents."""

    def f1(totals: NDArray[np.int64]) -> float:
        return float(100 * totals[0] / max(totals[1], 1))

    def figures(own: NDArray[np.int64], memory: NDArray[np.int64]) -> tuple[str, str]:
        lead = bootstrap(np.stack([memory, own], axis=1), lambda both: f1(both[0]) - f1(both[1]))
        return show(bootstrap(own, f1)), "" if own is memory else show(lead, "+")

    yield "way", "windows", "overlap F1", "memory's lead", "cell F1", "memory's lead"
    memory = results["memory"]
    for way, each in results.items():
        by_characters = figures(each.characters, memory.characters)
        yield way, each.windows, *by_characters, *figures(each.cells, memory.cells)


def write(documents: Sequence[Document], folder: Path) -> Path:
    """With their spans or, if none has any, their labels."""
    has_spans = any(each.spans for each in documents)
    records = (
        {"id": x.id, "text": x.text} | ({"spans": x.spans} if has_spans else {"label": x.labels[0]})
        for x in documents
    )
    folder.mkdir(parents=True, exist_ok=True)
    (data := folder / "train.jsonl").write_text("\n".join(map(json.dumps, records)), "utf-8")
    return data


def train(documents: Sequence[Document], folder: Path, base: str, steps: int) -> dict[str, Path]:
    """Where each way's model is."""
    data = write(documents, folder)
    if not (folder / TAUGHT).exists():
        unabridged("teach", data, "--out", folder / TAUGHT)
    for way, (overlap, memory) in WAYS.items():
        size = STEP_WINDOWS // (WINDOWS_WITH_MEMORY if memory else 1)
        options = f"{RECIPE} --overlap {overlap} --memory {memory} --batch-size {size}".split()
        arguments = "--base", base, "--out", folder / way, "--max-steps", steps, *options
        unabridged("finetune", data, *arguments)
    return {way: resolve(str(folder / way)).path for way in WAYS} | {TAUGHT: folder / TAUGHT}


def read(models: dict[str, Path], documents: Sequence[Document], out: Path) -> dict[str, Result]:
    with Rig(out, {"models": models, "precision": "auto"}) as rig, Client(rig.url) as client:
        return {way: Result.by(client, documents, way) for way in models}


def unabridged(*arguments: Any) -> None:
    subprocess.run([sys.executable, "-m", "unabridged", *map(str, arguments)], check=True)


def main(
    training: Path,
    test: Path,
    only: Annotated[list[str] | None, typer.Option(help=f"One of {', '.join(TASKS)}.")] = None,
    base: str = DEFAULT_MODELS["vectors"],
    steps: Annotated[int, typer.Option(min=1, help=f"Each has {STEP_WINDOWS} windows.")] = 300,
    out: Path = Path("build/memory"),
) -> None:
    if unknown := set(only or ()) - set(TASKS):
        raise typer.BadParameter(f"{min(unknown)!r} is not one of {', '.join(TASKS)}.")
    files = [load_dataset(file, "tag").documents for file in (training, test)]
    for task in only or TASKS:
        seen, held_out = ([x for x in map(TASKS[task], each) if x] for each in files)
        results = read(train(seen, out / task, base, steps), held_out, out / task)
        typer.echo(f"\n{task}: {len(seen)} contracts to train on, {len(held_out)} to test on")
        typer.echo(table(compared(results)))


if __name__ == "__main__":
    typer.run(main)
