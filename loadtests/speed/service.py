"""What HTTP, Ray and Redis add to a model's time, and what the service takes to start and to hold.

Usage: python -m loadtests.speed.service BOOK
"""

import random
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean, median
from typing import Annotated

import typer

from loadtests.models import QA, SENTIMENT, base_xlnet
from loadtests.rig import Rig
from loadtests.speed.timing import machine, ratio, seconds, take_turns
from loadtests.waiting import until
from unabridged import Client
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Precision
from unabridged_model.runtime.choice import choose_runtime, open_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory
from unabridged_model.text.windows import slide

NUM_WINDOWS = 50
_NUM_SHORT = 12
_OUT = Path("build/loadtests/service")

Row = tuple[str, str]


def main(
    book: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="UTF-8 text.")],
    rounds: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    typer.echo(machine())
    text, defaults = book.read_text(encoding="utf-8"), {"qa": QA, "sentiment": SENTIMENT}
    bundles = {name: resolve(x) for name, x in (defaults | {"xlnet": base_xlnet()}).items()}
    precision = choose_runtime(bundles["qa"]).precision  # random weights say nothing of fidelity

    started = time.perf_counter()
    with Rig(_OUT, {"models": defaults, "precision": "auto"}) as rig:
        rows = [("Start to ready, default models", f"{time.perf_counter() - started:.1f} s")]
        rows += _measure(rig, "sentiment", bundles["sentiment"], precision, text, rounds)
        _post(rig, "/v1/qa", text=text[:8000], questions=["Who is the captain?"])
        rows.append(_resident(rig, "qa"))
    with Rig(_OUT, {"models": {"xlnet": bundles["xlnet"].path}, "precision": precision}) as rig:
        rows += _measure(rig, "xlnet", bundles["xlnet"], precision, text, rounds)
        rows.append(_resident(rig, "xlnet"))
    typer.echo(table([(f"At {precision}", ""), *rows]))


def _measure(
    rig: Rig, name: str, bundle: Bundle, precision: Precision, book: str, rounds: int
) -> Iterator[Row]:
    layout, pieces = Layout(bundle.manifest), bundle.tokenizer.pieces([book])
    windows = list(
        islice(slide(pieces, room=layout.room, overlap=layout.manifest.overlap), NUM_WINDOWS)
    )
    long, short = (book[: window.offsets[-1, 1]] for window in (windows[-1], windows[0]))
    runner = open_runner(bundle, choose_runtime(bundle, precision))

    def bare(count: int = NUM_WINDOWS) -> None:
        memory: Memory = ()
        for window in windows[:count]:
            memory = runner.run([layout.frame(window.ids, memory)])[0].memory

    def served(text: str, count: int) -> None:
        assert _post(rig, "/v1/classify", text=text, model=name) == count

    bare(3)
    served(short, 1)
    times = take_turns({"bare": bare, "served": partial(served, long, NUM_WINDOWS)}, rounds)
    window = median(times["bare"]) / NUM_WINDOWS
    yield f"{name}: a bare window", f"{1000 * window:.0f} ms"
    yield f"{name}: {NUM_WINDOWS} windows, served / bare", ratio(times["served"], times["bare"])

    def short_requests() -> list[float]:
        draw, taken = random.Random(0), []
        for _ in range(_NUM_SHORT):
            time.sleep(window * draw.uniform(0.5, 1.5))  # to meet every phase of the book's window
            taken.append(seconds(partial(served, short, 1)))
        return taken

    idle = median(short_requests())
    with Client(rig.url) as client:
        document = client.upload(book)
        client.start(document, model=name)
        until(lambda: client.document(document).readings[0].result, "the book to be under way")
        delays = [(taken - idle) / window for taken in short_requests()]
        assert client.document(document).readings[0].status == "running"
        client.delete(document)
    extra = f"{mean(delays):+.2f} windows (at most {max(delays):+.2f})"
    yield f"{name}: one window, during a book against idle", extra


def _post(rig: Rig, route: str, **body: object) -> int:
    reply = rig.gauges.post(route, json=body, timeout=600).raise_for_status().json()
    return int(reply["usage"]["windows_read"])


def _resident(rig: Rig, name: str) -> Row:
    [replica] = rig.replicas(name)
    return f"{name}: a replica's resident memory", f"{replica.memory_info().rss / 1e9:.2f} GB"


if __name__ == "__main__":
    typer.run(main)
