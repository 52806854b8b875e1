"""The `unabridged` command. Each command imports what it needs, so that `--help` is quick."""

import sys

import typer

from unabridged.cli import (
    add,
    ask,
    check,
    classify,
    embed,
    evaluate,
    export,
    judge,
    mcp,
    perplexity,
    refresh,
    review,
    search,
    serve,
    tag,
    teach,
    text,
    train,
)
from unabridged.cli.options import spread
from unabridged.config import logs
from unabridged.terminal import harmless
from unabridged_client.errors import UnabridgedError

app = typer.Typer(
    help="Classify documents of any length, and answer questions about them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    classify.classify,
    ask.ask,
    judge.judge,
    tag.tag,
    embed.embed,
    perplexity.perplexity,
    add.add,
    search.search,
    review.review,
    teach.teach,
    text.text,
    serve.serve,
    mcp.mcp,
    export.export,
    refresh.refresh,
    check.check,
    evaluate.evaluate,
    train.finetune,
    train.pretrain,
):
    app.command()(spread(command))


def main() -> None:
    logs.configure()
    try:
        app(prog_name="unabridged")
    except UnabridgedError as error:
        sys.exit(harmless(f"Error: {error}"))
