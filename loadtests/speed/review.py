"""Reviewing and teaching, against one question on every window through a real service.

Usage: python -m loadtests.speed.review CONTRACTS

CONTRACTS is JSON Lines of documents with spans. Each rival stores each contract anew, so neither
finds anything that was read before. Teaching is timed as a whole command.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from loadtests.speed.timing import machine, ratio, seconds
from unabridged import Client
from unabridged.cluster import launch
from unabridged.config.settings import DEFAULT_MODELS
from unabridged.evaluation.tables import table
from unabridged_client.schema.fields import BUILT_IN, load_fields

QUESTION = "Which law governs this agreement?"

_WARM_UP = 6000  # characters, for the replicas' first passes


def main(
    contracts: Path, count: Annotated[int, typer.Option(min=1, help="The first contracts.")] = 20
) -> None:
    lines = contracts.read_bytes().splitlines()[:count]
    texts = [json.loads(line)["text"] for line in lines]
    models = [f"--model={name}={DEFAULT_MODELS[name]}" for name in ("qa", "vectors")]
    quiet = {"UNABRIDGED_LOG_LEVEL": "error"}
    with (
        tempfile.TemporaryDirectory() as folder,
        launch.service("--data-dir", folder, *models, environment=quiet) as up,
        Client(up.url) as client,
    ):

        def review(text: str) -> None:
            if error := client.review([text], BUILT_IN).rows[0].error:
                raise SystemExit(error)

        def ask(text: str) -> None:
            client.ask(client.upload(text), QUESTION)

        times: dict[object, list[float]] = {review: [], ask: []}
        for rival in (review, ask):
            rival(texts[0][:_WARM_UP])
        for number, text in enumerate(texts):
            for rival in (review, ask)[:: -1 if number % 2 else 1]:
                times[rival].append(seconds(partial(rival, text)))
        (data := Path(folder, "data.jsonl")).write_bytes(b"\n".join(lines))
        command = [sys.executable, "-m", "unabridged", "teach", data, "--out", f"{folder}/taught"]
        teaching = seconds(partial(subprocess.run, command, check=True, capture_output=True))
        runtimes = {model.name: model.precision for model in client.models()}
    reviewing, asking = times[review], times[ask]
    rows = [
        ("work", "seconds in all"),
        (f"a review with {len(load_fields(BUILT_IN))} fields", f"{sum(reviewing):.1f}"),
        ("teaching", f"{teaching:.1f}"),
        ("one question on every window", f"{sum(asking):.1f}"),
    ]
    size = sum(map(len, texts)) // count
    typer.echo(f"{machine()}\n{count} contracts of {size:,} characters on average, at {runtimes}")
    typer.echo(table(rows))
    typer.echo(
        f"The review is {sum(asking) / sum(reviewing):.2f} times as fast in all, and "
        f"{ratio(asking, reviewing)} by the median contract. Teaching is "
        f"{sum(asking) / teaching:.1f} times as fast."
    )


if __name__ == "__main__":
    typer.run(main)
