"""Passages a second, beside sentence-transformers.

Usage: python -m loadtests.speed.vectors DATA
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import numpy as np
import torch
import typer

from loadtests.models import FOLDER
from loadtests.speed.timing import machine, ratio, seconds, take_turns
from loadtests.speed.vector_peers import TORCH, back_ends
from unabridged import Reader
from unabridged.config.settings import DEFAULT_MODELS
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_export.quiet import quiet
from unabridged_export.source import fetch
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.runtime.choice import choose_runtime, num_cpus
from unabridged_model.search.vectors import unit
from unabridged_model.text.passages import split

_BATCH_SIZES = (8, 32)  # the second is the library's default

Rival = Callable[[], Any]  # gives a vector for each passage


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="A data set of long documents.")],
    model: str = DEFAULT_MODELS["vectors"],
    passages: Annotated[int, typer.Option(min=1, help="How many each round reads.")] = 96,
    rounds: Annotated[int, typer.Option(min=1)] = 7,
) -> None:
    typer.echo(machine())
    torch.set_num_threads(num_cpus())
    documents = _documents(data, passages)
    texts = [passage.text for document in documents for passage in split([document])]
    with quiet():
        ours, theirs = _ours(model, documents), _theirs(model, texts)
    rivals = ours | theirs
    vectors = {name: unit(np.array(rival())) for name, rival in rivals.items()}  # and a warm-up
    exact = next(each for name, each in vectors.items() if name.startswith(TORCH))
    times = take_turns(rivals, rounds)
    rows = [
        (
            name,
            f"{len(texts) / median(own):.1f}",
            *(ratio(own, times[each]) for each in ours),
            f"{(vectors[name] * exact).sum(1).min():.5f}",
        )
        for name, own in times.items()
    ]
    titles = (model, "a second", *(f"time / {name}" for name in ours), "lowest cosine")
    typer.echo(f"\n{table([titles, *rows])}")


def _documents(data: Path, count: int) -> list[str]:
    """Those that hold `count` passages. Every third document was for tuning, and is left out."""
    texts = []
    for number, document in enumerate(load_dataset(data).documents):
        if number % 3 and (found := list(split([document.text]))[:count]):
            texts.append(document.text[: found[-1].end])
            count -= len(found)
    return texts


def _ours(model: str, documents: Sequence[str]) -> dict[str, Rival]:
    """Ours also splits the documents. The library is given all their passages at once."""
    bundle = resolve(model)

    def embed(reader: Reader) -> list[list[float]]:
        replies = (reader.embed(document, by="passage") for document in documents)
        return [passage.vector for reply in replies for passage in reply.passages or ()]

    return {
        f"ours, {precision}": partial(embed, Reader(bundle.path, precision=precision, device="cpu"))
        for precision in (choose_runtime(bundle, device="cpu").precision, "fp32")
    }


def _theirs(model: str, texts: Sequence[str]) -> dict[str, Rival]:
    """Each back end at the batch size that suits it."""
    source, rivals = fetch(model), {}
    graph = FOLDER / f"plain-{Path(source.name).name}.onnx"
    for name, library in back_ends(source.root, graph).items():
        library.encode(texts[:8])  # the first call is slow
        ways = {size: partial(library.encode, texts, batch_size=size) for size in _BATCH_SIZES}
        size = min(ways, key=lambda size: seconds(ways[size]))
        rivals[f"{name}, batches of {size}"] = ways[size]
    return dict(rivals)


if __name__ == "__main__":
    typer.run(main)
