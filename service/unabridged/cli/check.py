"""`unabridged check`."""

from pathlib import Path
from typing import Annotated

import typer

from unabridged.cli.options import DeviceOption, PrecisionOption, settings_from


def check(
    source: Annotated[str, typer.Argument(help="A bundle, checkpoint folder or Hugging Face id.")],
    precision: PrecisionOption = None,
    device: DeviceOption = None,
    sample: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own UTF-8 text to compare them on.")
    ] = None,
) -> None:
    """Compare a model on this GPU or CPU with fp32 on the CPU, and print its speed."""
    from unabridged.engine.model import Model
    from unabridged.local.pace import measure
    from unabridged_export.cache import resolve
    from unabridged_export.describe import describe_trial
    from unabridged_export.sample import read_sample
    from unabridged_export.trial import try_runtime

    settings = settings_from(precision=precision, device=device)
    bundle = resolve(source, settings.precision)
    model = Model.of("model", bundle, settings)
    trial = try_runtime(bundle, model.runtime, sample)
    typer.echo(describe_trial(bundle, model.runtime, trial))
    typer.echo(measure(model, settings, read_sample(sample)))
    raise typer.Exit(0 if trial.fidelity.has_passed else 1)
