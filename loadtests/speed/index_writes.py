"""The bytes that the index writes for one addition or deletion, at 30,000 and 300,000 passages.

Usage: python -m loadtests.speed.index_writes [--count N]

Words and vectors are drawn at random. Linux counts the bytes, and the index does no later tidying.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from unabridged.evaluation.tables import table
from unabridged.server.search.index import SearchIndex
from unabridged.server.search.indexed import Indexed
from unabridged_model.search.vectors import encode
from unabridged_model.text.passages import Passage

SIZES, DOCUMENT, TURN = (30_000, 300_000), 100, 16  # passages; passages; documents
DIMENSIONS, WORDS, VOCABULARY = 384, 70, 50_000


def document(number: int, size: int) -> dict[str, tuple[Sequence[Passage], Indexed]]:
    random = np.random.default_rng(number)
    words = (random.zipf(1.1, (size, WORDS)) % VOCABULARY).tolist()
    vectors = random.standard_normal((size, DIMENSIONS), np.float32)
    passages = [
        Passage(n, n + 1, 1, " ".join(map(str, own)), "", n + 1, encode(vectors[n]))
        for n, own in enumerate(words)
    ]
    return {f"{number:032x}": (passages, Indexed(size, is_whole=True))}


def megabytes(action: Callable[[], object]) -> float:
    def so_far() -> int:
        lines = Path("/proc/self/io").read_text().splitlines()
        return int(dict(line.split(": ") for line in lines)["wchar"])

    before = so_far()
    action()
    return (so_far() - before) / 1e6


def main(count: int = 200) -> None:
    rows: list[Sequence[str]] = [("change", "passages", "on disk, MB", "mean, MB", "most, MB")]
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            index, held = SearchIndex(Path(folder)), range(size // DOCUMENT)
            for first in held[::TURN]:
                turn = (document(number, DOCUMENT) for number in held[first : first + TURN])
                index.add({id: own for each in turn for id, own in each.items()})
            on_disk = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
            small, large = (range(at, at + count) for at in (SIZES[-1], 2 * SIZES[-1]))
            gone = np.random.default_rng(0).permutation(held)[: count // 4]
            changes = {
                "add 2": (partial(index.add, document(x, 2)) for x in small),
                f"add {DOCUMENT}": (partial(index.add, document(x, DOCUMENT)) for x in large),
                f"delete {DOCUMENT}": (partial(index.remove, [f"{x:032x}"]) for x in gone),
            }
            for name, actions in changes.items():
                each = list(map(megabytes, actions))
                figures = f"{on_disk:.0f}", f"{fmean(each):.3f}", f"{max(each):.3f}"
                rows.append((name, f"{size:,}", *figures))
    typer.echo(table(rows))


if __name__ == "__main__":
    typer.run(main)
