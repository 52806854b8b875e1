"""`unabridged classify`, `unabridged ask` and `unabridged text`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from unabridged.cli.options import DeviceOption, PrecisionOption
from unabridged_model.errors import InputError

_FILES = "Text, Markdown, PDF, DOCX, HTML, e-mail or gzip files; folders; - for standard input."

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="SOURCE",
        help="A bundle, checkpoint folder or Hugging Face id; with --url, a served model's name.",
    ),
]
UrlOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Use the service at this address.")
]
KeyOption = Annotated[
    str | None, typer.Option(metavar="KEY", help="For --url; or set UNABRIDGED_API_KEY.")
]
JobsOption = Annotated[
    int, typer.Option(min=1, metavar="N", help="With --url, files in flight at once.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print the HTTP reply; for several files, one a line.")
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", dir_okay=False, help="Write JSON Lines here. Run it again to resume."
    ),
]
CharsetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The files' encoding, instead of detecting it.")
]


def classify(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    model: ModelOption = None,
    candidate_labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label", metavar="L", help="A zero-shot label, for an NLI model. Repeat it."
        ),
    ] = None,
    hypothesis_template: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Zero-shot: a sentence with {} for the label."),
    ] = None,
    multi_label: Annotated[
        bool, typer.Option("--multi-label", help="Zero-shot: judge each label alone.")
    ] = False,
    pooling: Annotated[
        str | None, typer.Option(metavar="HOW", help="mean, or max for what occurs anywhere.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="UNIT", help="document, or paragraph to label each.")
    ] = None,
    evidence: Annotated[
        int | None, typer.Option(metavar="N", help="Show the passages that weigh most.")
    ] = None,
    window_scores: Annotated[
        bool, typer.Option("--window-scores", help="Give every window's scores too.")
    ] = False,
    url: UrlOption = None,
    api_key: KeyOption = None,
    jobs: JobsOption = 32,
    as_json: JsonOption = False,
    out: OutOption = None,
    charset: CharsetOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
) -> None:
    """Label each file, reading all of it."""
    _run(**locals())


def ask(
    files: Annotated[list[str], typer.Argument(metavar="FILE... QUESTION...", help=_FILES)],
    model: ModelOption = None,
    top_k: Annotated[
        int | None, typer.Option(metavar="N", help="Answers for each question.")
    ] = None,
    max_windows: Annotated[
        int | None, typer.Option(metavar="N", help="Read only the windows that match best.")
    ] = None,
    max_answer_tokens: Annotated[
        int | None, typer.Option(metavar="N", help="The longest answer.")
    ] = None,
    allow_no_answer: Annotated[
        bool | None, typer.Option(help="Leave out answers under the model's threshold.")
    ] = None,
    url: UrlOption = None,
    api_key: KeyOption = None,
    jobs: JobsOption = 32,
    as_json: JsonOption = False,
    out: OutOption = None,
    charset: CharsetOption = None,
    precision: PrecisionOption = None,
    device: DeviceOption = None,
) -> None:
    """Answer questions about each file, reading all of it."""
    given = dict(locals())
    # The questions start at the first word, after the first, that names nothing on disk.
    count = next((n for n in range(1, len(files)) if not os.path.lexists(files[n])), None)
    if count is None:
        raise typer.BadParameter('Put a question after the files: ask FILE "Who pays?"')
    given.update(files=files[:count], questions=files[count:])
    _run(**given)


def text(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, or - for standard input.")],
    charset: CharsetOption = None,
) -> None:
    """Print a file's text as UTF-8: what the models read, and what offsets refer to."""
    from unabridged.cli.inputs import Input
    from unabridged.cli.options import settings_from
    from unabridged.cli.wording import printable
    from unabridged.client.reader import load

    content, _ = load(Input(file).source(), charset, settings_from())
    for warning in content.warnings:
        typer.echo(f"Warning: {printable(warning)}", err=True)
    sys.stdout.buffer.write(content.text.encode())


def _run(*, model: str | None, **given: Any) -> None:
    from unabridged.cli.batch import FileBatch
    from unabridged.client.methods import validated
    from unabridged.requests import ClassifyOptions, Options, QAOptions
    from unabridged_model.text.charsets import labelled_encoding

    if given["url"] and (given["precision"] or given["device"]):
        raise typer.BadParameter(
            "With --url, --precision and --device are the service's to choose."
        )
    kind: type[Options] = QAOptions if "questions" in given else ClassifyOptions
    asked = {name: given.pop(name, None) for name in kind.model_fields}
    asked["model"] = model if given["url"] else None
    try:
        labelled_encoding(given["charset"] or "")
        options = validated(kind, {k: v for k, v in asked.items() if v is not None})
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    raise typer.Exit(0 if FileBatch(options, model, **given).run() else 1)
