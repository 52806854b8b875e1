"""`unabridged classify` and `unabridged ask`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unabridged.cli.options import PrecisionOption, settings_from
from unabridged_model.errors import InputError, UnabridgedError

if TYPE_CHECKING:
    from unabridged.cli.backends import Backend
    from unabridged.replies import ClassifyReply, QAReply
    from unabridged.requests import Options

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
JsonOption = Annotated[bool, typer.Option("--json", help="Print the HTTP reply.")]


def classify(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="UTF-8 text files.")],
    model: ModelOption = None,
    url: UrlOption = None,
    precision: PrecisionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label each file, reading all of it."""
    from unabridged.requests import ClassifyOptions

    backend = _backend(model, url, precision)
    has_failed = False
    for file in files:
        try:
            reply = _read(backend, file, ClassifyOptions(model=model if url else None))
        except InputError as error:
            typer.echo(f"Error: {error}", err=True)
            has_failed = True
            continue
        if as_json:
            named = {"file": str(file)} if len(files) > 1 else {}
            typer.echo(json.dumps(named | reply.model_dump(mode="json")))
        else:
            typer.echo(f"{file}: {format_reply(reply)}")
    raise typer.Exit(int(has_failed))


def ask(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A UTF-8 text file.")],
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...")],
    model: ModelOption = None,
    url: UrlOption = None,
    top_k: Annotated[int, typer.Option(min=1, max=20, help="Answers for each question.")] = 1,
    precision: PrecisionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer questions about a file, reading all of it."""
    from unabridged.requests import QAOptions

    options = QAOptions(questions=questions, model=model if url else None, top_k=top_k)
    reply = _read(_backend(model, url, precision), file, options)
    typer.echo(json.dumps(reply.model_dump(mode="json")) if as_json else format_reply(reply))


def format_reply(reply: "ClassifyReply | QAReply") -> str:
    from unabridged.replies import ClassifyReply

    if isinstance(reply, ClassifyReply):
        if reply.label is None:
            return ", ".join(f"{value:.4g}" for value in reply.scores.values())
        labels = [reply.label] if reply.labels is None else reply.labels
        return ", ".join(f"{label} ({reply.scores[label]:.3f})" for label in labels) or "no label"
    lines = []
    for result in reply.results:
        lines.append(result.question)
        for answer in result.answers:
            page = f", page {answer.page}" if answer.page else ""
            place = f"score {answer.score:.3f}, characters {answer.start} to {answer.end}{page}"
            lines.append(f"  {' '.join(answer.text.split())}  ({place})")
        if not result.answers:
            lines.append("  no answer")
    return "\n".join(lines)


def _backend(model: str | None, url: str | None, precision: str | None) -> "Backend":
    from unabridged.cli.backends import InProcess, Remote

    if url and precision:
        raise UnabridgedError("--precision is the service's to choose. Leave it out with --url.")
    return Remote(url) if url else InProcess(model, settings_from(precision=precision))


def _read(backend: "Backend", file: Path, options: "Options") -> "ClassifyReply | QAReply":
    from unabridged_model.reading.tokens import check_text

    try:
        text = file.read_bytes().decode("utf-8-sig")
        check_text(text, "file")
        reply = backend.ask(text, options)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        cause = f"{error.reason} at byte {error.start}"
        raise InputError(f"{file} is not UTF-8 text: {cause}. Convert it to UTF-8.") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    for warning in reply.warnings:
        typer.echo(f"Warning: {file}: {warning}", err=True)
    return reply
