"""The `unabridged` command. Each command imports what it needs, so that `--help` is quick."""

import sys

import typer

from unabridged.cli import (
    ask,
    check,
    classify,
    collections,
    embed,
    evaluate,
    export,
    read,
    refresh,
    review,
    serve,
    tag,
    teach,
    train,
)
from unabridged.config import logs
from unabridged.terminal import harmless
from unabridged_model.errors import UnabridgedError

app = typer.Typer(
    help="Classify documents of any length, and answer questions about them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    classify.classify,
    ask.ask,
    tag.tag,
    embed.embed,
    collections.add,
    collections.search,
    review.review,
    teach.teach,
    read.text,
    serve.serve,
    export.export,
    refresh.refresh,
    check.check,
    evaluate.evaluate,
    train.finetune,
    train.pretrain,
):
    app.command()(command)


def main() -> None:
    logs.configure()
    try:
        app(prog_name="unabridged")
    except UnabridgedError as error:
        sys.exit(harmless(f"Error: {error}"))
