"""One book on two one-thread replicas against one, and a short request meanwhile.

Usage: python -m loadtests.speed.split BOOK
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from loadtests.models import SENTIMENT, bundle_of, medium_xlnet
from loadtests.rig import Rig
from loadtests.speed.timing import machine, ratio, seconds, take_turns
from unabridged import Client
from unabridged.evaluation.tables import table

_COUNTS = {"one": 1, "two": 2}  # both in one service, so that they can take turns
_SHORT = "A fine book."


def main(
    book: Path,
    rounds: int = 3,
    memory_only: Annotated[bool, typer.Option(help="Leave out the default classifier.")] = False,
) -> None:
    text = book.read_text(encoding="utf-8")
    models = {} if memory_only else {"default classifier": SENTIMENT}
    models["XLNet with memory"] = medium_xlnet()
    rows: list[tuple[str, ...]] = [
        ("model", "windows", "one, s", "two, s", "times as fast", "short request, s")
    ]
    rows += [(name, *_compare(bundle_of(x), text, rounds)) for name, x in models.items()]
    typer.echo(f"{machine()}\n{table(rows)}")


def _compare(bundle: Path, text: str, rounds: int) -> tuple[str, ...]:
    served = {name: {"source": bundle, "replicas": count} for name, count in _COUNTS.items()}
    settings = {"models": served, "threads": 1, "precision": "auto", "deadline": 3600}
    replies: list[Any] = []
    with (
        tempfile.TemporaryDirectory() as out,
        Rig(Path(out), settings) as rig,
        Client(rig.url) as client,
        ThreadPoolExecutor(1) as aside,
    ):

        def read(name: str) -> None:
            replies.append(client.classify(client.upload(text), model=name))

        def ask_meanwhile() -> float:
            time.sleep(1)
            return seconds(partial(client.classify, _SHORT, model="two"))

        def read_on_two() -> None:
            waits.append(aside.submit(ask_meanwhile))
            read("two")

        waits: list[Any] = []
        for name in _COUNTS:
            client.classify(text[:40_000], model=name)  # the replicas' first passes
        times = take_turns({"one": partial(read, "one"), "two": read_on_two}, rounds)
    if any(reply.logits != replies[0].logits for reply in replies):
        raise SystemExit("The split changed the result.")
    return (
        str(replies[0].usage.windows),
        *(f"{median(each):.1f}" for each in times.values()),
        ratio(times["one"], times["two"]),
        f"{max(each.result() for each in waits):.2f} at most",
    )


if __name__ == "__main__":
    typer.run(main)
