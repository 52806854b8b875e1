"""What a request and a window cost in each process, when the network costs next to nothing.

Usage: python -m loadtests.speed.overhead BOOK [--against CHECKOUT]
"""

import itertools
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import typer
from tokenizers import Tokenizer

from loadtests.models import near_free
from loadtests.rig import Rig
from loadtests.speed.timing import machine, ratio
from loadtests.workload import Json
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout

TASKS = ("classify", "qa", "tag")
QUESTIONS = ("Who is the captain?", "What is the ship called?", "Where do they sail?", "Who dies?")
_ROLES = ("proxy", "ingress", "replicas", "rest of Ray", "redis")
_OUT = Path("build/loadtests/overhead")
_NUM_CHARS = 150_000  # of a long text
_NUM_SHORT = 128
_REST_SECONDS = 6
_FOUR_QUESTIONS, _FOUR_TEXTS = "qa window: 4 questions on a text", "qa window: 4 texts at once"

Work = Callable[[Rig], int]  # gives how many requests, windows or seconds it was


def main(
    book: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="UTF-8 text.")],
    against: Annotated[
        Path | None, typer.Option(exists=True, help="Another checkout, to measure as well.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    typer.echo(machine())
    text, models = book.read_text(encoding="utf-8"), {task: near_free(task) for task in TASKS}
    tokenizer = Tokenizer.from_file(f"{models['qa']}/tokenizer.json")
    bundle = resolve(models["qa"], "fp32")
    codes = {"this": None} | ({"other": against} if against else {})
    used: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
    plain: dict[str, list[float]] = defaultdict(list)
    network: dict[str, list[float]] = defaultdict(list)
    for name, code in codes.items():  # one at a time, since a service at rest is not free
        with Rig(_OUT / name, {"models": models, "threads": 1}, code) as rig:
            typer.echo(f"At rest, {name} holds {_megabytes(rig)}.")
            for task in TASKS:
                _ask(rig, task, [text[-20_000:]])
            for number in range(rounds):
                used["a second at rest", name].append(rest := _cost(rig, _rest, defaultdict(float)))
                for work, do in _works(text, number):
                    used[work, name].append(_cost(rig, do, rest))
                plain[name].append(_tokenising(tokenizer, bundle, text[:_NUM_CHARS]))
                network[name].append(_network(bundle))

    totals = {key: [sum(each.values()) for each in own] for key, own in used.items()}
    rows = [["Processor time, ms", "code", *_ROLES, "all", "over the other's"]]
    for (work, name), own in sorted(used.items(), key=lambda pair: pair[0][0]):
        costs = [
            *(median(each[role] for each in own) for role in _ROLES),
            median(totals[work, name]),
        ]
        share = (
            ratio(totals[work, name], totals[work, "other"]) if name == "this" and against else ""
        )
        rows.append([work, name, *(f"{1000 * cost:.2f}" for cost in costs), share])
    typer.echo(table(rows))
    for name, times in ("Tokenising the text once", plain), ("The network", network):
        typer.echo(f"{name} takes {1000 * median(times['this']):.2f} ms a window.")
    rows = [["Over tokenising once", "code", "all", "without the network"]]
    for work, name in itertools.product((_FOUR_QUESTIONS, _FOUR_TEXTS), codes):
        whole = totals[work, name]
        ours = [total - bare for total, bare in zip(whole, network[name], strict=True)]
        rows.append([work, name, ratio(whole, plain[name]), ratio(ours, plain[name])])
    typer.echo(table(rows))


def _works(book: str, number: int) -> Iterator[tuple[str, Work]]:
    """No two long texts of a round have anything in common."""
    parts = [book[start : start + _NUM_CHARS] for start in range(0, len(book), _NUM_CHARS)]
    # A service remembers pieces of text for a while, so each round spells them in its own way.
    texts = (re.sub("[,.;]", r"\g<0>" * (number + 1), part) for part in itertools.cycle(parts))

    def short(rig: Rig, task: str, width: int) -> int:
        return _ask(
            rig, task, [f"The whale was seen {number}{n} times." for n in range(_NUM_SHORT)], width
        )

    for task in TASKS:
        yield f"{task} request: one client", partial(short, task=task, width=1)
    yield "classify request: 32 clients", partial(short, task="classify", width=32)
    for task in ("classify", "tag"):
        yield f"{task} window", partial(_ask, task=task, texts=[next(texts)])
    yield _FOUR_QUESTIONS, partial(_ask, task="qa", texts=[next(texts)], questions=QUESTIONS)
    yield _FOUR_TEXTS, partial(_ask, task="qa", texts=list(itertools.islice(texts, 4)), width=4)


def _ask(
    rig: Rig, task: str, texts: Sequence[str], width: int = 1, questions: Sequence[str] = ()
) -> int:
    """A request for each text. Gives the number of windows that were read."""
    body: Json = {"questions": questions or QUESTIONS[:1], "focus": False} if task == "qa" else {}

    def post(text: str) -> int:
        reply = rig.gauges.post(f"/v1/{task}", json=body | {"text": text}, timeout=600)
        return int(reply.raise_for_status().json()["usage"]["windows_read"])

    with ThreadPoolExecutor(width) as threads:
        return sum(threads.map(post, texts))


def _rest(rig: Rig) -> int:
    time.sleep(_REST_SECONDS)
    return _REST_SECONDS


def _cost(rig: Rig, work: Work, rest: dict[str, float]) -> dict[str, float]:
    """Beyond that of resting as long, which would grow with other work on the machine."""
    before, started = rig.cpu_seconds(), time.perf_counter()
    count, taken = work(rig), time.perf_counter() - started
    return {
        role: (seconds - before[role] - rest[role] * taken) / count
        for role, seconds in rig.cpu_seconds().items()
    }


def _tokenising(tokenizer: Tokenizer, bundle: Bundle, text: str) -> float:
    """The library's own seconds for ids and offsets, over the windows that a question takes."""
    layout = Layout(bundle.manifest, tuple(bundle.tokenizer.ids(QUESTIONS[0])))
    tokenizer.no_truncation()
    started = time.process_time()
    encoding = tokenizer.encode(text, add_special_tokens=False)
    assert len(encoding.ids) == len(encoding.offsets)
    return (time.process_time() - started) / layout.count_windows(len(encoding))


def _network(bundle: Bundle) -> float:
    runner, layout = open_runner(bundle, REFERENCE, 1), Layout(bundle.manifest, (11, 12))
    passes, started = [layout.frame(np.arange(layout.room))], time.process_time()
    for _ in range(_NUM_SHORT):
        runner.run(passes)
    return (time.process_time() - started) / _NUM_SHORT


def _megabytes(rig: Rig) -> str:
    """Proportional sizes, so that a shared library counts once."""
    sizes = {
        role: sum(each.memory_full_info().pss for each in processes) / 1e6
        for role, processes in rig.processes().items()
    }
    parts = ", ".join(f"{role} {size:.0f}" for role, size in sizes.items())
    return f"{sum(sizes.values()):.0f} MB ({parts})"


if __name__ == "__main__":
    typer.run(main)
