"""`unabridged text`."""

import sys
from functools import partial
from typing import Annotated

import typer

from unabridged.cli.options import CharsetOption, settings_from
from unabridged.cli.report import Report
from unabridged.files.loading import load
from unabridged.local.corpus.inputs import Input
from unabridged.terminal import harmless, printable


def text(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, or - for standard input.")],
    charset: CharsetOption = None,
) -> None:
    """Print a file's text as UTF-8: what the models read, and what offsets refer to."""
    item, results = Input(file), Report(1, lambda item, outcome: None)
    source, limits = item.source(), settings_from().file_limits
    with results.bars, results.bar(item) as on_progress:
        content, _ = load(source, charset, limits, partial(on_progress, "extracting"))
    for warning in content.warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)
    sys.stdout.buffer.write(
        (harmless(content.text) if sys.stdout.isatty() else content.text).encode()
    )
