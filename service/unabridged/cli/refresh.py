"""`unabridged refresh`."""

from typing import Annotated

import typer

from unabridged.cli.options import PrecisionOption, settings_from


def refresh(
    source: Annotated[str, typer.Argument(help="A checkpoint folder or a Hugging Face id.")],
    precision: PrecisionOption = None,
) -> None:
    """Export a cached model again, from the hub's newest revision or its folder as it is now."""
    chosen = settings_from(precision=precision).precision

    from unabridged_export import cache
    from unabridged_export.describe import describe

    typer.echo(describe(cache.refresh(source, chosen)))
    typer.echo("Restart any service that runs this model.")
