"""What the commands that read files have in common, and `unabridged text`."""

import sys
from typing import Annotated, Any

import typer

from unabridged.cli.options import CharsetOption
from unabridged.cli.wording import Lines
from unabridged_model.errors import InputError


def text(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, or - for standard input.")],
    charset: CharsetOption = None,
) -> None:
    """Print a file's text as UTF-8: what the models read, and what offsets refer to."""
    from unabridged.cli.inputs import Input
    from unabridged.cli.options import settings_from
    from unabridged.client.reader import load
    from unabridged.terminal import harmless, printable

    content, _ = load(Input(file).source(), charset, settings_from())
    for warning in content.warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)
    sys.stdout.buffer.write(
        (harmless(content.text) if sys.stdout.isatty() else content.text).encode()
    )


def run(task: str, lines: Lines, *, model: str | None, **given: Any) -> None:
    """Run a task on files. `given` holds its options, and those that all such commands have."""
    from unabridged.cli.batch import FileBatch
    from unabridged.tasks.schema import validated
    from unabridged.tasks.table import ENDPOINTS
    from unabridged_model.text.charsets import labelled_encoding

    if given["url"] and (given["precision"] or given["device"]):
        raise typer.BadParameter(
            "With --url, --precision and --device are the service's to choose."
        )
    kind = ENDPOINTS[task].options_type
    asked = {name: given.pop(name, None) for name in kind.model_fields}
    asked["model"] = model if given["url"] else None
    try:
        labelled_encoding(given["charset"] or "")
        options = validated(kind, {k: v for k, v in asked.items() if v is not None})
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    raise typer.Exit(0 if FileBatch(options, lines, model, **given).run() else 1)
