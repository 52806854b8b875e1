"""`unabridged evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from unabridged.cli.options import (
    DeviceOption,
    LabelOption,
    PrecisionOption,
    TaskOption,
    settings_from,
)


def evaluate(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="JSON Lines, SQuAD JSON, CSV, TSV or CoNLL.")
    ],
    model: Annotated[
        str, typer.Option(metavar="SOURCE", help="A bundle, checkpoint, taught model or hub id.")
    ],
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use a random sample of documents or questions.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the sample.")] = 0,
    max_windows: Annotated[
        int | None, typer.Option(min=1, help="Read only the windows that match a question best.")
    ] = None,
    allow_no_answer: Annotated[
        bool | None,
        typer.Option(
            "--allow-no-answer/--always-answer",
            help="Withhold answers under the threshold. Unset, only those that are absent.",
        ),
    ] = None,
    task: TaskOption = None,
    label: LabelOption = None,
    zero_shot: Annotated[
        bool, typer.Option("--zero-shot", help="Offer the data's labels to an NLI model.")
    ] = False,
    hypothesis_template: Annotated[
        str | None, typer.Option(metavar="TEXT", help="For --zero-shot: a label replaces its {}.")
    ] = None,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Set truncation, windows, memory and more side by side."),
    ] = False,
    calibrate: Annotated[
        bool,
        typer.Option("--calibrate", help="Fit scores and a threshold; save them with the bundle."),
    ] = False,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each prediction, as JSON Lines.")
    ] = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure a model on labelled documents, questions, spans or statements."""
    from unabridged import progress
    from unabridged.engine.model import Model
    from unabridged.evaluation import evaluation, statements, tables, taught
    from unabridged.evaluation.evaluator import Choices
    from unabridged.local.reader import Reader
    from unabridged_client.schema.classify import HYPOTHESIS_TEMPLATE
    from unabridged_export.cache import resolve
    from unabridged_model.datasets.loading import load_dataset
    from unabridged_model.runtime.choice import open_runner
    from unabridged_model.teaching.taught import Taught, is_taught

    settings = settings_from(precision=precision, device=device)
    choices = Choices(
        limit=limit,
        seed=seed,
        max_windows=max_windows,
        allow_no_answer=allow_no_answer,
        renames=label or (),
        is_zero_shot=zero_shot,
        hypothesis_template=hypothesis_template or HYPOTHESIS_TEMPLATE,
        compare=compare,
        calibrate=calibrate,
        predictions=predictions,
    )
    wants_spans = is_taught(model) and Taught.open(model).manifest.task == "tag"
    dataset = load_dataset(data, task, prefers_spans=wants_spans)
    if dataset.task == "judge":
        reader = Reader(model, precision=precision, device=device)
        figures = statements.evaluate_statements(dataset, reader, choices, progress.Log())
    elif is_taught(model):
        reader = Reader(model, precision=precision, device=device)
        figures = taught.evaluate_taught(dataset, reader, choices, progress.Log())
    else:
        served = Model.of(model, resolve(model, settings.precision), settings)
        runner = open_runner(served.bundle, served.runtime, settings.threads)
        figures = evaluation.evaluate(dataset, served, runner, settings, choices, progress.Log())
    typer.echo(json.dumps(figures) if as_json else tables.render(figures))
