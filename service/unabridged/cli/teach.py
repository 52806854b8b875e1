"""`unabridged teach`."""

from pathlib import Path
from typing import Annotated

import typer

from unabridged.cli.options import DeviceOption, PrecisionOption
from unabridged_model.bundle.manifest import TaskName


def teach(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A review's table that you corrected, or JSON Lines, CSV or TSV."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    task: Annotated[
        TaskName | None,
        typer.Option(metavar="classify|tag", help="Unset, it learns spans if the data has any."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="Also try this model's vectors, and keep them if they help."
        ),
    ] = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
) -> None:
    """Learn clauses or document labels from a few examples, in seconds."""
    from unabridged.cli import teaching

    taught = teaching.teach_into(out, data, task, base, precision=precision, device=device)
    typer.echo(teaching.report(taught.manifest, out, base))
