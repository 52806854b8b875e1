"""`unabridged text`."""

import sys
from typing import Annotated

import typer

from unabridged.cli.inputs import Input
from unabridged.cli.options import CharsetOption, settings_from
from unabridged.files.loading import load
from unabridged.terminal import harmless, printable


def text(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, or - for standard input.")],
    charset: CharsetOption = None,
) -> None:
    """Print a file's text as UTF-8: what the models read, and what offsets refer to."""
    content, _ = load(Input(file).source(), charset, settings_from().file_limits)
    for warning in content.warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)
    sys.stdout.buffer.write(
        (harmless(content.text) if sys.stdout.isatty() else content.text).encode()
    )
