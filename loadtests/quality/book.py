"""How long a new question on a stored book takes at `max_windows` 4, in bare windows' time.

Usage: python -m loadtests.quality.book BOOK

It starts `unabridged serve` on loopback. Each request is timed beside four passes of the same model
in this process, so that a change in the machine's speed cancels out.
"""

import contextlib
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import httpx
import typer

from loadtests.speed.timing import seconds
from unabridged.cluster import launch
from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.model import Model
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_model.reading.reading import Reading
from unabridged_model.reading.task import tokenise_question
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import open_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.tasks.qa import QA
from unabridged_model.text.source import PlainText

MAX_WINDOWS = 4
QUESTIONS = (  # about Moby-Dick; any other book takes as long to search
    "Who is the chief mate of the Pequod?",
    "What is Ahab's leg made of?",
    "Who keeps the Spouter-Inn?",
    "Which island is Queequeg a native of?",
    "What did Ahab nail to the mast?",
    "Which ship picked up Ishmael at the end?",
    "What is the name of Queequeg's little god?",
    "Who preaches in the Whaleman's Chapel?",
    "Where is ambergris found?",
    "Who is the second mate?",
)


def bare_window(model: Model, text: str) -> Callable[[], float]:
    """A way to time one full window on the runner alone."""
    runner = open_runner(model.bundle, model.runtime)
    task = QA(tokenise_question(model.bundle, QUESTIONS[0]))
    window = next(
        WindowReader(model.bundle, runner).windows(PlainText(text), task, Reading(task.start()))
    )
    framed = Layout(model.bundle.manifest, task.question).frame(window.ids)
    runner.run([framed])
    return lambda: seconds(lambda: [runner.run([framed]) for _ in range(MAX_WINDOWS)]) / MAX_WINDOWS


def main(
    book: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="UTF-8 text.")],
    model: str = DEFAULT_MODELS["qa"],
    redis: Annotated[bool, typer.Option(help="Use a private Redis as the store.")] = False,
) -> None:
    text, served = book.read_text(encoding="utf-8"), Model.of("qa", resolve(model), Settings())
    bare = bare_window(served, text)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        store = ["--data-dir", folder]
        if redis:
            store += ["--redis", stack.enter_context(launch.private_redis(Path(folder))).url]
        server = stack.enter_context(launch.service("--model", f"qa={served.bundle.path}", *store))
        client = stack.enter_context(
            httpx.Client(base_url=server.url, timeout=600, trust_env=False)
        )

        def post(route: str, **body: object) -> Any:
            return client.post(route, json=body).raise_for_status().json()

        def ask(id: str, question: str) -> Any:
            reply = post("/v1/qa", document_id=id, questions=[question], max_windows=MAX_WINDOWS)
            assert reply["usage"]["windows_read"] == MAX_WINDOWS
            return reply

        post("/v1/qa", text=text[:9000], questions=[QUESTIONS[0]])  # the replica's first passes
        ids = {copies: post("/v1/documents", text=text * copies)["id"] for copies in (1, 10)}
        first = {copies: seconds(partial(ask, id, QUESTIONS[0])) for copies, id in ids.items()}
        times: dict[int, list[tuple[float, float]]] = {copies: [] for copies in ids}
        for number, question in enumerate(QUESTIONS[1:]):
            window = bare()
            for copies, id in sorted(ids.items(), reverse=bool(number % 2)):
                times[copies].append((seconds(partial(ask, id, question)), window))
        rows = [
            (
                copies,
                ask(ids[copies], QUESTIONS[0])["usage"]["windows"],
                f"{first[copies]:.1f}",
                f"{median(taken for taken, _ in pairs):.3f}",
                f"{median(window for _, window in pairs):.3f}",
                f"{median(taken / window for taken, window in pairs):.2f}",
            )
            for copies, pairs in times.items()
        ]
    typer.echo(f"{served.bundle.manifest.source}, {served.runtime}; medians of {len(times[1])}")
    heads = ("copies", "windows", "first question, s", "new question, s", "bare window, s", "ratio")
    typer.echo(table([heads, *rows]))


if __name__ == "__main__":
    typer.run(main)
