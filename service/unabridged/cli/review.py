"""`unabridged review`."""

from pathlib import Path
from typing import Annotated

import typer

from unabridged.cli import options as shared


def review(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=shared.FILES)],
    fields: Annotated[
        list[str],
        typer.Option(
            metavar="FILE|contracts",
            help="A YAML file of fields, or `contracts` for the built-in ones. Repeat it to join.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="TABLE", dir_okay=False, help="An .xlsx, .csv or .jsonl file.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SOURCE",
            help="A model for the fields to use; with --url, only a served one's NAME. A taught "
            "model takes over the clause fields that it has labels for. Repeat it for several.",
        ),
    ] = None,
    keep: Annotated[
        bool, typer.Option(help="Keep texts and cells, so that the next run does only what is new.")
    ] = True,
    url: shared.UrlOption = None,
    api_key: shared.KeyOption = None,
    charset: shared.CharsetOption = None,
    precision: shared.PrecisionOption = None,
    device: shared.DeviceOption = None,
) -> None:
    """Make a table with a row for each file and a column for each field."""
    from unabridged.cli.reviewing import FileReview

    if url and (precision or device):
        raise typer.BadParameter(
            "With --url, --precision and --device are the service's to choose."
        )
    if url and any("=" in each for each in model or ()):
        raise typer.BadParameter("With --url, --model takes the name of a model that is served.")
    job = FileReview(files, fields, out, model or [], keep, charset)
    raise typer.Exit(0 if job.run(url, api_key, precision=precision, device=device) else 1)
