"""How search scales: its time and its recall in 30,000 passages and in 300,000.

Usage: python -m loadtests.speed.search PAPERS [--redis-url URL]

The passages are those of PAPERS, a file of documents with questions, over and over. Each copy's
vector is moved at random, as far as real passages lie from their nearest neighbours. The queries
are real questions. --redis-url names an empty Redis 8 on loopback, to measure its vector sets too.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
import redis
import typer
from numpy.typing import NDArray

from loadtests.quality.focus import passages_of, questions, vector_of
from loadtests.speed.timing import seconds
from unabridged import Reader
from unabridged.evaluation.tables import table
from unabridged.server.search.index import SearchIndex
from unabridged.server.search.indexed import Indexed
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.search.vectors import Vector, decode, encode, unit
from unabridged_model.text.passages import Passage

SIZES, TOP, DOCUMENT = (30_000, 300_000), 10, 100  # passages

Vectors = NDArray[Any]
Nearest = Callable[[Vector], Sequence[int]]


def perturbed(real: Vectors, count: int) -> Vectors:
    """Each moves by the difference of two other real vectors, scaled, so it stays like them."""
    random, cosines = np.random.default_rng(0), real @ real.T - 2 * np.eye(len(real))
    distance = np.median(np.sqrt(np.maximum(2 - 2 * cosines.max(axis=1), 0)))
    one, other = real[random.integers(len(real), size=(2, count))]
    moved = real[np.arange(count) % len(real)] + distance * unit(one - other)
    return unit(moved).astype(np.float32)


def fill(index: SearchIndex, passages: Sequence[Passage], vectors: Vectors) -> Nearest:
    """As the service does: a few documents at a time."""
    for turn in range(0, len(vectors), 16 * DOCUMENT):
        added = {}
        for first in range(turn, min(turn + 16 * DOCUMENT, len(vectors)), DOCUMENT):
            own = [
                replace(passages[n % len(passages)], start=n, vector=encode(vectors[n]))
                for n in range(first, first + DOCUMENT)
            ]
            added[f"{first:032x}"] = own, Indexed(DOCUMENT, is_whole=True)
        index.add(added)
    return lambda vector: [hit.extent.start for hit in index.search("", vector, TOP)]


def fill_redis(client: redis.Redis, vectors: Vectors) -> Nearest:
    call: Any = client.execute_command
    for number, vector in enumerate(vectors):
        call("VADD", len(vectors), "FP32", vector.tobytes(), number)
    asked = "COUNT", TOP, "EF", 200
    return lambda vector: list(
        map(int, call("VSIM", len(vectors), "FP32", vector.tobytes(), *asked))
    )


def main(papers: Path, redis_url: str | None = None, count: int = 200) -> None:
    reader = Reader()
    passages = [
        x for each in load_dataset(papers).documents for x in passages_of(reader, each.text)
    ]
    asked = [x.text for each in questions(papers, count, False).documents for x in each.questions]
    queries = [unit(vector_of(reader, text)).astype(np.float32) for text in asked]
    vectors = perturbed(unit(np.array([decode(each.vector) for each in passages])), SIZES[-1])
    rows: list[Sequence[str]] = [("engine", "passages", "built in s", "recall@10", "vectors, ms")]

    def measure(name: str, size: int, build: Callable[[Vectors], Nearest]) -> None:
        started, nearest = time.perf_counter(), build(vectors[:size])
        built = time.perf_counter() - started
        exact = [np.argpartition(-(vectors[:size] @ query), TOP)[:TOP] for query in queries]
        found = [
            len({*nearest(query)} & {*best}) for query, best in zip(queries, exact, strict=True)
        ]
        taken = 1000 * median(seconds(partial(nearest, query)) for query in queries)
        rows.append(
            (name, f"{size:,}", f"{built:.0f}", f"{fmean(found) / TOP:.3f}", f"{taken:.1f}")
        )

    with tempfile.TemporaryDirectory() as folder:
        indexes = [SearchIndex(Path(folder, str(size))) for size in SIZES]
        for size, index in zip(SIZES, indexes, strict=True):
            measure("The index", size, partial(fill, index, passages))
        times = [
            [seconds(partial(index.search, text, query, TOP)) for index in indexes]
            for text, query in zip(asked, queries, strict=True)
        ]
    if redis_url:
        with redis.Redis.from_url(redis_url) as client:
            measure("Redis", SIZES[0], partial(fill_redis, client))
    small, large = (1000 * median(each) for each in zip(*times, strict=True))
    typer.echo(table(rows))
    typer.echo(
        f"By words and vectors, interleaved: {small:.1f} ms and {large:.1f} ms, "
        f"{median(b / a for a, b in times):.2f} times as long."
    )


if __name__ == "__main__":
    typer.run(main)
