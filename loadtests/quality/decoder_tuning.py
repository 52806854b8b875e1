"""What memory is worth to a decoder that is tuned with LoRA, against overlapping windows.

Usage: python -m loadtests.quality.decoder_tuning sections|reviews TRAIN TEST

Both ways take the same steps on the same documents. A repeated command resumes.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer
from transformers import AutoModel, AutoTokenizer

from loadtests.quality.answers import show
from loadtests.quality.decoder import BASE
from loadtests.quality.memory import (
    STEP_WINDOWS,
    Result,
    compared,
    unabridged,
    with_sections,
    write,
)
from unabridged import Reader
from unabridged.evaluation.statistics import difference, mean
from unabridged.evaluation.tables import table
from unabridged_model.bundle.manifest import TaskName
from unabridged_model.datasets.dataset import Document
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.training.tags import WINDOWS_WITH_MEMORY

WAYS = {"overlap": (64, 0), "memory": (0, 768)}  # overlap and memory, in tokens
RECIPE = "--window 256 --lora 8 --learning-rate 1e-3 --validation-share 0"
TUNED_LAYERS = 4


def lowest_layers(count: int, folder: Path) -> Path:
    if not folder.exists():
        AutoTokenizer.from_pretrained(BASE).save_pretrained(folder)
        AutoModel.from_pretrained(BASE, num_hidden_layers=count).save_pretrained(folder)
    return folder


def by_labels(readers: dict[str, Reader], documents: Sequence[Document]) -> list[Sequence[object]]:
    hits = {
        way: [reader.classify(each.text).label in each.labels for each in documents]
        for way, reader in readers.items()
    }
    rows: list[Sequence[object]] = [(way, show(mean(own))) for way, own in hits.items()]
    return [*rows, ("memory's lead", show(difference(hits["memory"], hits["overlap"]), "+"))]


def main(
    task: Literal["sections", "reviews"],
    training: Path,
    test: Path,
    steps: int = 300,
    layers: Annotated[int, typer.Option(help="Keep only the lowest, to save time.")] = 30,
    limit: Annotated[int | None, typer.Option(help="Test on so many, drawn at random.")] = None,
    out: Path = Path("build/decoder-tuning"),
) -> None:
    kind: TaskName = "tag" if task == "sections" else "classify"
    seen, held_out = (list(load_dataset(file, kind).documents) for file in (training, test))
    if task == "sections":
        seen, held_out = ([x for x in map(with_sections, each) if x] for each in (seen, held_out))
    held_out = random.Random(0).sample(held_out, min(limit or len(held_out), len(held_out)))
    base, data = lowest_layers(layers, out / f"base-{layers}"), write(seen, out / task)
    readers = {}
    for way, (overlap, memory) in WAYS.items():
        size = STEP_WINDOWS // (WINDOWS_WITH_MEMORY if memory or task == "reviews" else 1)
        options = f"{RECIPE} --overlap {overlap} --memory {memory} --batch-size {size}".split()
        options += f"--freeze {layers - TUNED_LAYERS} --max-steps {steps}".split()
        unabridged("finetune", data, "--base", base, "--out", out / task / way, *options)
        readers[way] = Reader(str(out / task / way), precision="fp32")
    typer.echo(f"\n{task}: {len(held_out)} documents to test on")
    if task == "reviews":
        typer.echo(table(by_labels(readers, held_out)))
    else:
        typer.echo(table(compared({x: Result.by(own, held_out) for x, own in readers.items()})))


if __name__ == "__main__":
    typer.run(main)
