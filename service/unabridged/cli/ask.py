"""`unabridged ask`."""

import os
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from unabridged.cli import options as shared
from unabridged.cli.batch import Batch
from unabridged.cli.wording import tolerate_any_text, where
from unabridged.local.corpus.locations import is_uri
from unabridged.terminal import printable
from unabridged_client.schema.qa import Answer, QAReply

_CONTEXT = 80  # characters on each side of an answer


def ask(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE... QUESTION...", help=shared.DOCUMENTS)
    ],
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
        bool | None, typer.Option(help="Leave out weak answers, or give a guess even if absent.")
    ] = None,
    focus: Annotated[
        bool, typer.Option("--focus", help="Read only the passages that match best.")
    ] = False,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask a service's collection, and no files.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--where", metavar="KEY=VALUE", help="Only its files with this metadata."),
    ] = None,
    per_document: Annotated[
        bool, typer.Option("--per-document", help="Give one answer for each of its documents.")
    ] = False,
    *,
    batch: Batch,
) -> None:
    """Answer questions about each file, reading all of it, or across a collection."""
    given = dict(locals())
    if collection is not None:
        among = {"collection": collection, "where": shared.pairs(only, "--where") or None}
        options = batch.options("qa", given | {"questions": files}).model_dump()
        _ask_across(batch, options | among | {"per_document": per_document, "model": batch.model})
        return
    if per_document or only:
        raise typer.BadParameter(
            "--per-document and --where need --collection. Files are always asked one by one."
        )
    # The questions start at the first word, after the first, that names nothing on disk.
    count = next((n for n in range(1, len(files)) if not _is_file(files[n])), None)
    if count is None:
        raise typer.BadParameter('Put a question after the files: ask FILE "Who pays?"')
    given.update(files=files[:count], questions=files[count:])
    batch.run("qa", _lines, **given)


def _is_file(word: str) -> bool:
    return os.path.lexists(word) or (is_uri(word) and " " not in word)


def _ask_across(batch: Batch, request: dict[str, Any]) -> None:
    from unabridged_client.blocking import Client

    if file := next(filter(_is_file, request["questions"]), None):
        raise typer.BadParameter(f"Give either --collection or files, such as {printable(file)}.")
    if batch != Batch(
        url=batch.url, api_key=batch.api_key, model=batch.model, as_json=batch.as_json
    ):
        raise typer.BadParameter("--collection takes no options about files, results or workers.")
    with Client(batch.url, batch.api_key) as client:
        reply = client.ask_across(request.pop("questions"), **request)
        for warning in reply.warnings:
            typer.echo(f"Warning: {printable(warning)}", err=True)
        tolerate_any_text()
        if batch.as_json:
            typer.echo(reply.model_dump_json(ensure_ascii=True))
            return
        ids = {answer.document_id for result in reply.results for answer in result.answers}
        names = {id: client.document(id).name or id for id in ids if id}
    typer.echo("\n".join(_lines(reply, "", False, names)))


def _lines(
    reply: QAReply, name: str, has_names: bool, documents: Mapping[str, str] | None = None
) -> Iterator[str]:
    if has_names:
        yield f"== {printable(name)}"
    for result in reply.results:
        yield printable(result.question)
        for answer in result.answers:
            place = f"({answer.status}, score {answer.score:.3f}, {where(answer)})"
            of = f"{printable(documents[answer.document_id or ''])}: " if documents else ""
            yield f"  {of}{typer.style(printable(answer.text), bold=True)}  {place}"
            cell = answer.table_cell
            yield f"    {printable(f'In a table: {cell}') if cell else _in_context(answer)}"
        if not result.answers:
            yield f"  no answer ({result.status})"
    if reply.usage.windows and reply.usage.windows_read < reply.usage.windows:
        yield f"Read {reply.usage.windows_read:,} of {reply.usage.windows:,} windows."


def _in_context(answer: Answer) -> str:
    before = printable(answer.context[: answer.start - answer.context_start]).lstrip()
    after = printable(answer.context[answer.end - answer.context_start :]).rstrip()
    if len(before) > _CONTEXT:
        before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
    return (
        f"{typer.style(before, dim=True)}«{printable(answer.text)}»{typer.style(after, dim=True)}"
    )
