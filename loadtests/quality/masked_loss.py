"""A masked language model's loss with and without memory, which it was never trained to use.

Usage: python -m loadtests.quality.masked_loss DATA [--model SOURCE]
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from unabridged_export.base import open_base
from unabridged_export.quiet import quiet
from unabridged_model.datasets.loading import load_texts
from unabridged_model.training.examples import passages_of
from unabridged_model.training.pretrain import language_objective
from unabridged_model.training.recipe import Resources
from unabridged_model.training.walk import Walk


def main(
    data: Annotated[Path, typer.Argument(help="A data file. Only its texts are used.")],
    model: str = "answerdotai/ModernBERT-base",
    documents: Annotated[int, typer.Option(min=2, help="How many, from the first on.")] = 8,
    windows: Annotated[int, typer.Option(min=2, help="Of each document.")] = 6,
    window: int = 256,
    memory: int = 512,
) -> None:
    texts, walk, losses = load_texts(data)[:documents], Walk.on(Resources(bf16=False)), []
    for size in (0, memory):
        with quiet():
            layout = {"window": window, "memory": size}
            objective, bundle, _ = language_objective(open_base(model), layout, walk)
        objective.learner.to(walk.device).eval()
        openings = [passages_of([text], bundle, windows)[0] for text in texts]
        with torch.no_grad():
            losses.append([objective.score([each])["loss"] for each in openings])
        typer.echo(f"Memory {size}: {np.mean(losses[-1]):.3f} nats a masked token")
    changes = np.subtract(losses[1], losses[0])
    error = changes.std(ddof=1) / np.sqrt(len(changes))
    typer.echo(f"Paired change over {len(changes)} documents: {changes.mean():+.3f} ± {error:.3f}")


if __name__ == "__main__":
    typer.run(main)
